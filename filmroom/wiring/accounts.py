from foundation.features import Feature, Link

FEATURE = Feature(
    apps=["accounts"],
    urls=["accounts.urls"],
    commands={
        "user": ("accounts.commands.users", "Add, unlock and link users, and set passwords."),
        "key": ("accounts.commands.keys", "Make and revoke API keys."),
    },
    navigation=[Link("Settings", "settings", "admin", 100)],
    settings_tabs=[
        Link("Users", "users", "admin", 60),
        Link("API keys", "keys", "admin", 70),
        Link("Audit log", "audit_log", "admin", 80),
    ],
)
