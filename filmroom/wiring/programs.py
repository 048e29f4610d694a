from foundation.features import Feature, Link, Panel, Subscription

_COMPILE = "procedures.programs.services.compiling.compile_workflow"
_WATCHING = "procedures.programs.services.watching"

FEATURE = Feature(
    apps=["procedures.programs"],
    urls=["procedures.programs.urls"],
    routers=["procedures.programs.api.router"],
    subscriptions=[
        Subscription("runs.changed", f"{_WATCHING}.note_runs", "Watch programs"),
        Subscription("proposals.decided", f"{_WATCHING}.note_reviews", "Follow reviews of programs"),
        Subscription("procedure.approved", f"{_WATCHING}.note_procedure", "Follow a procedure", subject="procedure"),
        Subscription("procedure.retired", f"{_WATCHING}.note_procedure", "Follow a procedure", subject="procedure"),
        Subscription("programs.wanted", _COMPILE, "Compile without a model", "learning"),
        Subscription("tools.changed", _COMPILE, "Compile without a model", "learning"),
        Subscription(
            "compile.authorised",
            "procedures.programs.services.paid.attempt_with_model",
            "Compile with a model",
            "learning",
            subject="attempt",
        ),
    ],
    navigation=[Link("Programs", "programs:list", "reviewer", 45, "Automation")],
    panels=[
        Panel("procedure", "programs:procedure_panel", "reviewer"),
        Panel("run", "programs:run_panel", "reviewer", 10),
        Panel("compile_decision", "programs:family_panel", "reviewer"),
    ],
    extensions={
        "proposal_kinds": ["procedures.programs.kind.ProgramKind"],
        "verify": ["procedures.programs.selectors.problems"],
        "run_families": ["procedures.programs.selectors.run_families"],
        "demo": ["filmroom.demo.chapters.programs.ALL_THE_WAY", "filmroom.demo.chapters.programs.PAID_ATTEMPT"],
        "stand_in_models": ["filmroom.demo.scripted_model.stand_in_for"],
    },
)
