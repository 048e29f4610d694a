from foundation.features import Feature, Link, Subscription

FEATURE = Feature(
    apps=["jobs"],
    urls=["jobs.urls"],
    subscriptions=[Subscription("broker.untidy", "jobs.tasks.tidy", "Tidy old jobs, sessions and messages")],
    schedule={"broker.untidy": 300},
    settings_tabs=[Link("Jobs", "jobs", "admin", 90)],
    extensions={"notices": ["jobs.selectors.notices"]},
)
