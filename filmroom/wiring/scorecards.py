from foundation.features import Feature, Link, Subscription

FEATURE = Feature(
    apps=["scorecards"],
    urls=["scorecards.urls"],
    routers=["scorecards.api.router"],
    commands={"scorecard": ("scorecards.commands.scorecard", "Show how reliable a workflow is; check requirements.")},
    subscriptions=[
        Subscription(event, "scorecards.services.score_runs", "Update the scorecard")
        for event in ("runs.changed", "tools.changed")
    ],
    navigation=[Link("Scorecards", "scorecard", "manager", 70, "Reliability")],
    settings_tabs=[Link("Failure budgets", "failure_budgets", "admin", 15)],
    extensions={"verify": ["scorecards.verification.problems"], "demo": ["filmroom.demo.chapters.scorecards.CHAPTER"]},
)
