from foundation.features import Feature, Panel, Subscription

FEATURE = Feature(
    apps=["curation.reflection"],
    urls=["curation.reflection.urls"],
    subscriptions=[
        Subscription("runs.changed", "curation.reflection.tasks.reflect", "Reflect on runs", "learning"),
        Subscription("tools.changed", "curation.reflection.tasks.reflect_anew", "Reflect with new tool marks"),
        Subscription("lessons.drawn", "curation.reflection.tasks.curate", "Curate lessons", "learning"),
        Subscription("studies.wanted", "curation.reflection.tasks.study", "Learn with the model", "learning"),
        Subscription(
            "budget.changed", "curation.reflection.tasks.wake_studies", "Resume paused learning", subject="price"
        ),
        Subscription(
            "prices.changed", "curation.reflection.tasks.wake_studies", "Resume paused learning", subject="price"
        ),
    ],
    panels=[
        Panel("queue", "reflection:queue_panel", "reviewer", 10),
        Panel("runs", "reflection:offer", "reviewer", 10),
        Panel("run", "reflection:run_panel", "reviewer", 10),
    ],
    extensions={
        "learn": ["curation.reflection.learning.learn"],
        "verify": ["curation.reflection.selectors.problems"],
        "notices": ["curation.reflection.selectors.notices"],
    },
)
