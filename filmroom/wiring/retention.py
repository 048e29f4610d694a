from foundation.features import Feature, Link, Subscription

_SERVICES = "trajectories.retention.services"

FEATURE = Feature(
    apps=["trajectories.retention"],
    urls=["trajectories.retention.urls"],
    routers=["trajectories.retention.api.router"],
    commands={"retention": ("trajectories.retention.commands.app", "Set how long run text is kept, or delete it.")},
    subscriptions=[
        Subscription("retention.due", f"{_SERVICES}.policies.apply_on_schedule", "Delete old run text", "learning"),
        Subscription("run_text.deleted", f"{_SERVICES}.deleting.pass_again", "Clear late copies of deleted text"),
        Subscription("run_text.gone", "trajectories.search.services.tidy", "Drop deleted words from the search index"),
    ],
    schedule={"retention.due": 3600},
    settings_tabs=[Link("Retention", "retention", "admin", 50)],
    extensions={
        "run_text": [
            "trajectories.otlp.services.erase_text",
            "trajectories.search.services.erase_text",
            "curation.reflection.services.erasing.erase_text",
            "curation.adaptation.erasing.erase_text",
            "curation.services.erasing.erase_text",
            "procedures.services.erasing.erase_text",
            "procedures.programs.services.erasing.erase_text",
            "reviews.erasing.erase_text",
            f"{_SERVICES}.copies.erase_text",
        ],
        "old_text": [
            "curation.adaptation.erasing.expire_text",
            "procedures.programs.services.erasing.expire_text",
            "modelcalls.erasing.expire_text",
            f"{_SERVICES}.copies.expire_text",
        ],
    },
)
