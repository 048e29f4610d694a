from foundation.features import Feature

FEATURE = Feature(
    commands={
        "backup": ("filmroom.backup.commands.backup", "Write everything to one file, also while serving."),
        "restore": ("filmroom.backup.commands.restore", "Restore a backup, into SQLite or PostgreSQL."),
    }
)
