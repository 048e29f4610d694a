from foundation.features import Feature, Link, Panel, Subscription

FEATURE = Feature(
    apps=["curation"],
    urls=["curation.urls"],
    routers=["curation.api.router"],
    commands={"playbook": ("curation.commands.app", "Import, export, limit or roll back a playbook.")},
    subscriptions=[
        Subscription("runs.changed", "curation.tasks.count_votes", "Count votes for cited bullets"),
        Subscription("playbook.changed", "curation.tasks.refine", "Refine the playbook", queue="learning"),
        Subscription("proposals.decided", "curation.tasks.refine", "Refine the playbook", queue="learning"),
    ],
    navigation=[Link("Playbook", "curation:playbook", "reviewer", 30, "Learning")],
    panels=[Panel("run", "curation:run_panel", "reviewer")],
    extensions={
        "proposal_kinds": ["curation.kinds.DeltaKind"],
        "trial_subjects": ["curation.kinds.DeltaSubject"],
        "verify": ["curation.selectors.history.problems", "curation.selectors.votes.problems"],
        "overview": ["curation.selectors.overview.columns"],
        "playbook_tokens": ["curation.selectors.history.tokens_by_version"],
    },
)
