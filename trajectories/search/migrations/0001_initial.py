"""Not generated: the index is a different kind of table on each database, so it has no model."""

from django.db import migrations

STATEMENTS = {
    "sqlite": [
        "CREATE VIRTUAL TABLE search_words USING fts5(words, tokenize=\"ascii tokenchars '_'\", detail=none, columnsize=0)",
    ],
    "postgresql": [
        "CREATE TABLE search_words (run_id bigint PRIMARY KEY, words tsvector NOT NULL)",
        "CREATE INDEX search_words_lookup ON search_words USING gin (words)",
    ],
}


def create(apps, editor):
    for statement in STATEMENTS[editor.connection.vendor]:
        editor.execute(statement)


def drop(apps, editor):
    editor.execute("DROP TABLE search_words")


class Migration(migrations.Migration):
    initial = True
    operations = [migrations.RunPython(create, drop)]
