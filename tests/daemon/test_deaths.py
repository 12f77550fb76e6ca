"""SIGKILL after every write of every operation. The worker is scripted here."""

import os
import shutil
import signal
from itertools import count

import pytest
from scripted import queue, status, stored

from siud.configs.load import read_settings
from siud.core.progress import unheard
from siud.core.verdict import Aspect
from siud.daemon.backup import back_up, restore
from siud.daemon.check import check
from siud.daemon.force import force
from siud.daemon.rollback import rebase, rollback
from siud.stores import versions
from siud.stores.database import Database

TWO = {"keep": 0, "storage": {"keep_versions": 2}, "drilled": range(9)}
# Each with the current version and the learned articles that it leaves. Before it, they are v0002 and 2.
OPERATIONS = {
    "promotion and gc": (lambda home, run, _: run(**TWO), ("v0003", 3)),
    "rejection": (lambda home, run, _: run(fails=[Aspect.KEPT], **TWO), ("v0002", 2)),
    "force": (lambda home, _, chosen: force(home, chosen, 3, "x"), ("v0003", 3)),
    "rollback": (lambda home, _, chosen: rollback(home, chosen, None, unheard), ("v0001", 1)),
    "rebase": (lambda home, _, chosen: rebase(home, chosen, "new/base", unheard), ("v0002", 0)),
    "restore": (
        lambda home, *_: restore(home, home.root.with_name("backup"), unheard, replace=True),
        ("v0001", 1),
    ),
}


def die_after(writes):
    """So many renames, new links, removed directories and commits that changed the database."""
    left, inside = [writes], [False]

    def wrote():
        left[0] -= 1
        if not left[0]:
            os.kill(os.getpid(), signal.SIGKILL)

    def counted(function):
        return lambda *arguments, **named: (function(*arguments, **named), wrote())[0]

    def rows(database, sql, *values, real=Database.rows):
        result = real(database, sql, *values)
        if sql.startswith(("INSERT", "UPDATE", "DELETE", "COPY")) and result not in ([], [(0,)]):
            if inside[0] is False:
                wrote()
            else:
                inside[0] += 1
        return result

    class Counted:
        def __init__(self, database, real=Database.transaction):
            self._real = real(database)

        def __enter__(self):
            inside[0] = 0
            self._real.__enter__()

        def __exit__(self, *error):
            self._real.__exit__(*error)
            changed, inside[0] = inside[0], False
            if changed:
                wrote()

    os.replace, os.symlink, os.rmdir = counted(os.replace), counted(os.symlink), counted(os.rmdir)
    Database.rows, Database.transaction = rows, lambda database: Counted(database)


@pytest.mark.parametrize("name", OPERATIONS)
def test_death_at_any_write_leaves_the_old_home_or_the_new(home, run, name):
    operation, after = OPERATIONS[name]
    chosen, before = read_settings(home.settings), home.root.with_name("before")
    queue(home, "a")
    run(**TWO)
    back_up(home, chosen, home.root.with_name("backup"), unheard)
    queue(home, "b")
    run(**TWO)
    queue(home, "c")
    run(fails=[Aspect.KEPT], **TWO)
    shutil.copytree(home.root, before, symlinks=True)
    for survived in count(1):
        if (child := os.fork()) == 0:
            try:
                die_after(survived)
                operation(home, run, chosen)
                os._exit(0)
            finally:
                os._exit(1)
        ended = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        assert ended in (0, -signal.SIGKILL)
        assert versions.damage(home.current) == []
        assert check(home, unheard).problems == []
        seen = status(home)
        assert (seen.current, seen.articles["learned"]) in ({after, ("v0002", 2)} if ended else {after})
        run(**TWO)
        assert set(stored(home).values()) == {("learned", None)}
        assert (versions.scraps(home), home.work.exists()) == ([], False)
        if not ended:
            break
        shutil.rmtree(home.root)
        shutil.copytree(before, home.root, symlinks=True)
    assert survived > 4
