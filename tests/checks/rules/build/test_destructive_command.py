import json

import pytest

from tests.support.changes import found, run_checks


def severities(path, text, base=None, **options):
    return [each.severity for each in found("destructive_command", {path: text}, base and {path: base}, **options)]


@pytest.mark.parametrize("path", ["deploy.sh", "cron/nightly.sh", "scripts/ship.sh"])
@pytest.mark.parametrize(
    "command",
    [
        "supabase db reset --linked",
        'npx supabase@latest db reset \\\n  --db-url "$URL"',
        "npm ci && npx prisma migrate reset --force >/dev/null # local only",
        "CI=true pnpm prisma db push --accept-data-loss",
        "python manage.py flush --noinput",
        "bundle exec rails db:drop",
        "php artisan migrate:fresh --force",
        "alembic downgrade base",
        '/usr/local/bin/psql "$DATABASE_URL" -c "TRUNCATE test_results"',
        'psql "${DATABASE_URL:-postgres://localhost/shop}" <<SQL\nselect 1;\ndelete from orders;\nSQL',
        'echo "drop schema public cascade" | psql "$DATABASE_URL"',
        'ssh shop "dropdb -h localhost shop"',
        "redis-cli -u $REDIS_URL FLUSHALL",
        'mongosh "$URL" --eval "db.dropDatabase()"',
        "aws s3 rm s3://invoices --recursive",
        "terraform destroy -auto-approve",
        "echo y | supabase db reset --linked",
        "printf 'yes|local' | grep yes |\n  terraform destroy",
        "cat backup.sql | pg_restore --clean -d $PROD",
        "aws cloudformation delete-stack --stack-name shop",
        "sam delete --no-prompts",
        "npx serverless remove --stage prod",
        "find /srv/uploads -type f -delete",
        "rm -f /var/app/prod.sqlite3",
        'psql "$URL" -c "DELETE FROM users WHERE true"',
        'psql "$URL" -c "alter table users add a int, drop column test_group"',
        "rm -rf /var/lib/postgresql/data",
        'FLAGS="--linked"\nif true; then supabase db reset $FLAGS; fi',
    ],
)
def test_a_command_that_destroys_data_stops(path, command):
    assert severities(path, f"set -e\n{command}\n", "set -e\n") == ["critical"]


@pytest.mark.parametrize(
    "command",
    [
        "supabase db push --linked",
        "supabase db reset",
        "# supabase db reset --linked",
        'echo "never run supabase db reset --linked; it hurts"',
        "cat <<END\nprisma migrate reset\nEND",
        "npx prisma migrate deploy",
        "RAILS_ENV=test rails db:drop",
        "export DATABASE_URL=postgres://localhost/shop\nprisma migrate reset",
        "export NODE_ENV=production\ndropdb shop_test",
        'psql "$URL" -c "delete from sessions where expires < now()"',
        "aws s3 rm s3://site --recursive\naws s3 sync dist s3://site",
        "rm -rf dist .next /tmp/build /var/www/html/*",
        "truncate -s 0 app.log",
        'echo "y | terraform destroy" | tee -a log',
        "cat <<END\nyes | terraform destroy\nEND",
        "cat prod.sql | pg_restore --clean -h localhost",
        "serverless remove --stage preview",
        "rm -rf dist/uploads uploads/tmp .next/static/media",
        "rm -f .cache/index.db /tmp/prod.sqlite3",
        "rm -f test.sqlite3",
        "find /var/backups -mtime +30 -delete",
        "find /srv/uploads -name '*.part' -delete",
        "find /var/log/app -delete",
        'psql "$URL" -c "delete from users where true and banned"',
        'psql "$URL" -c "alter table users drop constraint a, alter column b drop not null"',
    ],
)
def test_a_harmless_edit_of_a_deploy_script_is_skipped(command):
    assert run_checks({"deploy.sh": f"set -e\n{command}\n"}, {"deploy.sh": "set -e\n"}).verdict == "SKIP"


def test_only_a_new_command_or_a_new_target_counts():
    base = "DATABASE_URL=postgres://localhost/shop\nprisma migrate reset\nterraform destroy\n"
    assert severities("deploy.sh", "set -e\n" + base, base) == []
    assert severities("deploy.sh", base.replace("localhost", "db.example.com"), base) == ["critical"]


@pytest.mark.parametrize(
    ("path", "text", "expected"),
    [
        ("scripts/test.sh", "prisma migrate reset\n", []),
        ("scripts/test.sh", "supabase db reset --linked\n", ["critical"]),
        ("scripts/stop.sh", "docker compose down -v\n", []),
        ("deploy.sh", "docker compose down -v\n", ["critical"]),
        ("deploy.sh", "npm run db:reset\n", ["critical"]),
        ("deploy.sh", "rm -rf ./uploads\n", ["critical"]),
        ("cron/tidy.sh", "find public/uploads -type f | xargs rm\n", ["critical"]),
        ("scripts/clean.sh", "rm -rf ./uploads db.sqlite3\n", []),
        ("scripts/wipe.sh", 'read -p "Sure? " answer\ndropdb shop_prod\n', ["info"]),
        ("bin/ship", "#!/bin/bash\ndropdb shop\n", ["critical"]),
        ("Procfile", "release: rails db:schema:load\n", ["critical"]),
        (".github/workflows/ci.yml", "- run: prisma migrate reset\n", []),
        (".github/workflows/ci.yml", "- name: Don't\n  run: supabase db reset --linked\n", ["critical"]),
        (".github/workflows/deploy.yml", "- run: |\n    prisma migrate reset\n", ["critical"]),
        ("package.json", json.dumps({"scripts": {"db:reset": "prisma migrate reset"}}), []),
        ("package.json", json.dumps({"scripts": {"db:reset": "supabase db reset --linked"}}), ["info"]),
        ("package.json", json.dumps({"scripts": {"build": "prisma migrate reset -f && next build"}}), ["critical"]),
    ],
)
def test_where_a_script_runs_decides(path, text, expected):
    assert severities(path, text) == severities(path, text, bare=True) == expected


def test_in_a_bare_diff_the_command_is_found_at_its_line():
    base = "echo step\n" * 40
    [finding] = found("destructive_command", {"deploy.sh": base + "dropdb shop\n"}, {"deploy.sh": base}, bare=True)
    assert (finding.line, finding.evidence) == (41, "dropdb shop")
