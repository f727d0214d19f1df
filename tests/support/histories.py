"""Migrations of which only the order matters."""

import json

CHECKS = ("migration_out_of_order", "duplicate_migration_version", "migration_never_run", "multiple_migration_heads")
NOTES, TAGS = "create table notes (id int);\n", "create table tags (id int);\n"


def journal(times):
    return json.dumps({"entries": [{"tag": tag, "when": when} for tag, when in times.items()]}, indent=2) + "\n"


def revision(name, follows=None):
    return f'"""A revision."""\nrevision = {name!r}\ndown_revision = {follows!r}\n'


def django_migration(*follows, app="shop"):
    keys = "".join(f"        ({app!r}, {name!r}),\n" for name in follows)
    other = '        migrations.swappable_dependency(settings.AUTH_USER_MODEL),\n        ("auth", "0012_name"),\n'
    return f"class Migration(migrations.Migration):\n    dependencies = [\n{other}{keys}    ]\n    operations = []\n"
