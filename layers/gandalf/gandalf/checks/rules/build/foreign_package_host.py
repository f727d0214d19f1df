"""A lock file installs from a host that is new to the project, or another package than it names.

Nobody reads a lock file, and the package manager runs whatever it names. It reads those of npm, pnpm, Yarn, Bun, Deno,
Poetry, uv, PDM, Pipenv, Cargo, Composer, Bundler, Mix, pub, CocoaPods and Nix. In npm's and Yarn 1's, it also reports
an entry that resolves to another package's tarball on the public registry.

It leaves alone public registries, `npm:` aliases, sponsors' and home pages' addresses, and a host that the lock file
had or that a manifest or `.npmrc` declares. On a bare diff, it knows only the hosts that the diff shows.

In `yarn.lock`:
    left-pad@^1.3.0:
      version "1.3.0"
  -   resolved "https://npm-mirror.example.net/left-pad/-/left-pad-1.3.0.tgz"
  +   resolved "https://registry.yarnpkg.com/left-pad/-/left-pad-1.3.0.tgz"
"""

from collections.abc import Iterator

from gandalf.change.lock_files import foreign_sources, swapped_tarballs
from gandalf.checks.rules import Category, Location, Message, Project, Scope, Severity, Violation, project_check

_MAX_EVIDENCE = 300


@project_check(Scope.GENERAL, Category.DEPENDENCY_RISK, Severity.ERROR)
def find(project: Project) -> Iterator[Violation]:
    change = project.change
    for file in change.files.values():
        for host, line in foreign_sources(file, change.files.values(), change.bundle.files):
            row = line.text.strip()
            yield Violation(
                Location(file.path, line.new, line.new, row if len(row) <= _MAX_EVIDENCE else host),
                Message("The lock file installs from a new host, {host}", host=host),
                Message(
                    "The package manager fetches whatever the lock file names. Whoever controls that host chooses code "
                    "that runs in the build and in production."
                ),
                Message(
                    "Make the lock file again from the project's own registry. If the host is meant, declare it in the "
                    "manifest or in the package manager's configuration."
                ),
            )
        for named, installed, line in swapped_tarballs(file):
            yield Violation(
                Location(file.path, line.new, line.new, line.text.strip()[:_MAX_EVIDENCE]),
                Message("The lock file installs {installed} in place of {named}", installed=installed, named=named),
                Message(
                    "The package manager fetches whatever the lock file names. Anyone can publish a package, and its "
                    "code then runs in the build and in production."
                ),
                Message("Make the lock file again. If the other package is meant, declare it as an `npm:` alias."),
            )
