from foundation.features import Feature, Link, Panel, Subscription

FEATURE = Feature(
    apps=["reviews.trials"],
    urls=["reviews.trials.urls"],
    routers=["reviews.trials.api.router"],
    subscriptions=[
        Subscription("runs.changed", "reviews.trials.tasks.count_results", "Count a trial's results"),
        Subscription("proposals.decided", "reviews.trials.tasks.count_results", "Count a trial's results"),
        Subscription("trials.due", "reviews.trials.tasks.check_timeouts", "Check trials for timeouts"),
    ],
    schedule={"trials.due": 60},
    navigation=[Link("Trials", "trials", "reviewer", 35, "Learning")],
    panels=[Panel("proposal", "trial_panel", "reviewer", 10)],
    extensions={"verify": ["reviews.trials.selectors.problems"], "demo": ["filmroom.demo.chapters.trials.CHAPTER"]},
)
