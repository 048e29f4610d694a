from foundation.features import Feature, Link, Panel, Subscription

FEATURE = Feature(
    apps=["forks"],
    urls=["forks.urls"],
    routers=["forks.api.router"],
    subscriptions=[
        Subscription(event, "forks.tasks.refit", "Refit the fork policy", "learning")
        for event in ("runs.changed", "tools.changed", "forks.settings_changed")
    ],
    navigation=[Link("Forks", "forks", "manager", 80, "Reliability")],
    panels=[Panel("run", "fork_tree", "reviewer", 20)],
    extensions={
        "proposal_kinds": ["forks.proposals.ForkPolicyKind"],
        "trial_subjects": ["forks.trials.ForkPolicySubject"],
        "demo": ["filmroom.demo.chapters.forks.CHAPTER"],
    },
)
