"""`siud chat` and `memory`, as a user runs them."""

import json

import pytest

from siud.configs.load import read_settings
from siud.configs.schema import MemorySettings
from siud.core.memory import Party, Turn
from siud.daemon import remembering
from siud.daemon.access import opened
from siud.memory import writer
from siud.stores import memories


def texts(siud, user, *options):
    return [fact["text"] for fact in siud.json("memory", "show", "--user", user, *options)]


def on_disk(siud, word):
    return any(word.encode() in file.read_bytes() for file in siud.home.root.rglob("*") if file.is_file())


def told(siud, user, text):
    with opened(siud.home) as database:
        memories.add_turn(database, user, Turn(Party.USER, text), opens=True)
        memories.close(database, user)


def test_straight_after_init_the_360m_model_holds_the_job_the_pet_and_only_the_new_town(siud):
    siud("init", "--profile", "cpu")
    first = "I live in Tromsø.\nI work as a beekeeper, and I have a tortoise called Nib.\n"
    assert len(siud("chat", "--user", "ann", stdin=first).stdout.splitlines()) == 2
    later = siud("chat", "--user", "ann", stdin="What is my tortoise called?\nI have moved to Valencia.\n")
    assert "Nib" in later.stdout.splitlines()[0]
    held = " ".join(texts(siud, "ann"))
    assert [word in held for word in ("beekeeper", "Nib", "Valencia", "Tromsø")] == [True, True, True, False]


def test_facts_are_one_users_and_what_is_forgotten_is_gone_from_the_file(siud, learner, scorer):
    siud.init_tiny(learner, scorer)
    ann = "ann'; DROP TABLE facts; --"
    siud("chat", "--user", ann, stdin="\ufeffI live in Zzyzx.\r\n\r\nThe password is Qwghlm. I have a cat.")
    for user, text in ((ann, "I moved to Xochimilco."), ("bob", "I live in Ulm.")):
        told(siud, user, text)
    siud("memory", "update")
    cat, town = siud.json("memory", "show", "--user", ann)
    assert (cat["conversation"], town["conversation"], town["replaced"]) == (1, 2, [1])
    assert texts(siud, ann, "--history")[0] == "I live in Zzyzx."
    assert (texts(siud, "bob"), texts(siud, "Bob"), on_disk(siud, "Qwghlm")) == (
        ["I live in Ulm."],
        [],
        False,
    )

    assert "has no fact" in siud("memory", "forget", "--user", "bob", town["id"], status=1).stderr
    told(siud, ann, "I still live in Xochimilco.")
    assert on_disk(siud, "Zzyzx")
    siud("memory", "forget", "--user", ann, town["id"])
    assert (texts(siud, ann), on_disk(siud, "Zzyzx"), on_disk(siud, "Xochimilco")) == (
        ["I have a cat."],
        False,
        False,
    )
    assert "Forgot 1 fact." in siud("memory", "forget", "--user", ann).stdout
    assert (texts(siud, "bob"), on_disk(siud, "DROP TABLE facts")) == (["I live in Ulm."], False)
    assert siud.json("articles") == []
    siud("chat", "--user", " ", status=2)
    siud("check")


@pytest.fixture
def scribe(siud, learner, scorer):
    siud.init_tiny(learner, scorer)
    return remembering.Scribe(siud.home, read_settings(siud.home.settings))


def test_a_failed_update_leaves_the_memory_as_it_was_and_is_tried_again_in_order(siud, scribe, monkeypatch):
    told(siud, "ann", "I live in Lyon.")
    scribe.sweep()
    for town in ("Porto", "Bern"):
        told(siud, "ann", f"I moved to {town}.")
    with monkeypatch.context() as patch:
        patch.setattr(writer, "revise", lambda *_: 1 / 0)
        assert "will be tried again" in scribe.sweep()[0]
    assert "division by zero" in siud("memory", "show", "--user", "ann").stderr
    assert texts(siud, "ann") == ["I live in Lyon."]
    assert (scribe.sweep(), texts(siud, "ann")) == ([], ["I moved to Bern."])


def test_a_checker_that_cannot_be_had_is_named_and_the_conversation_waits(siud, learner, scorer):
    siud.init_tiny(learner, scorer, memory__checker=scorer)
    told(siud, "ann", "I live in Lyon.")
    settings = read_settings(siud.home.settings)
    assert f"{scorer} is no NLI model" in remembering.Scribe(siud.home, settings).sweep()[0]
    settings = settings.model_copy(update={"memory": MemorySettings()})
    assert (remembering.Scribe(siud.home, settings).sweep(), texts(siud, "ann")) == ([], ["I live in Lyon."])


def test_unreadable_notes_are_tried_again_and_then_given_up(siud, scribe, monkeypatch):
    tried = []
    monkeypatch.setattr(
        writer, "take_notes", lambda *_, tries: tried.append(tries) or [writer.Notes((), False, ())]
    )
    told(siud, "ann", "I like Qwghlm.")
    assert "unreadable 3 times" in scribe.sweep()[0]
    assert (tried, texts(siud, "ann"), on_disk(siud, "Qwghlm")) == ([0, 1, 2], [], False)


def test_a_user_who_is_forgotten_during_an_update_stays_forgotten(siud, scribe, monkeypatch):
    revise = writer.revise
    monkeypatch.setattr(
        writer, "revise", lambda *own: [remembering.forget(siud.home, "ann", []), revise(*own)][1]
    )
    told(siud, "ann", "I live in Zzyzx.")
    assert (scribe.sweep(), texts(siud, "ann"), on_disk(siud, "Zzyzx")) == ([], [], False)


def test_an_adapter_is_used_only_if_it_is_better_and_outlives_stages_and_backups(copy, tmp_path):
    turns = [
        {"speaker": "a", "text": "Oh, I love chess a lot."},
        {"speaker": "b", "text": "I play the piano badly."},
    ]
    session = {"turns": turns, "facts": {"a": ["I love chess."], "b": ["I play the piano."]}}
    file = tmp_path / "chats.jsonl"
    file.write_text((json.dumps({"sessions": [session] * 100}) + "\n") * 20)
    copy.configure(train={"learning_rate": 0.02})
    assert "in use" in copy("memory", "train", file, "--method", "sft+dpo", "--conversations", 1500).stdout
    kept = sorted(copy.home.writer.iterdir())
    assert (
        "unchanged" in copy("memory", "train", file, "--method", "dpo", "--conversations", 2, status=3).stdout
    )
    assert sorted(copy.home.writer.iterdir()) == kept

    copy("rollback")
    copy("backup", tmp_path / "backup")
    restored = type(copy)(tmp_path / "restored")
    restored("restore", tmp_path / "backup")
    told(restored, "ann", turns[0]["text"])
    restored("memory", "update")
    assert texts(restored, "ann") == ["I love chess."]
    kept[0].write_bytes(b"x")
    assert "adapter is damaged" in copy("check", status=1).stdout
    file.write_text('{"sessions": [{"turns": [], "facts": {"c": ["I am."]}}]}')
    assert "line 1" in copy("memory", "train", file, status=1).stderr
