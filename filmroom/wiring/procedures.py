from foundation.features import Feature, Link, Subscription

INDUCE = "procedures.services.induction.induce_procedures"

FEATURE = Feature(
    apps=["procedures"],
    urls=["procedures.urls"],
    commands={"procedures": ("procedures.commands.app", "Export approved procedures, also as Agent Skills.")},
    navigation=[Link("Procedures", "procedures", "reviewer", 40, "Automation")],
    routers=["procedures.api.router"],
    subscriptions=[
        Subscription("runs.changed", INDUCE, "Induce procedures", queue="learning"),
        Subscription("tools.changed", INDUCE, "Induce procedures", queue="learning"),
        Subscription("tools.changed", "procedures.services.induction.follow_tools", "Flag hard-to-undo procedures"),
    ],
    extensions={
        "proposal_kinds": ["procedures.kind.ProcedureKind"],
        "learn": ["procedures.services.induction.learn"],
    },
)
