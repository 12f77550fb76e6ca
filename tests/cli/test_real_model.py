"""The default settings with the demo's model, installed from a wheel and run outside the checkout."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import httpx
import stock
from command import Siud

from siud.core.reply import parse_reply

ROOT = Path(__file__).parents[2]


def test_an_installed_siud_learns_one_passage(tmp_path):
    source, target = tmp_path / "source", tmp_path / "installed"
    shutil.copytree(ROOT, source, ignore=shutil.ignore_patterns(".*", "build", "demo", "*.egg-info"))
    pip = [sys.executable, "-m", "pip", "install", "--no-deps", "--no-index", "--no-build-isolation"]
    subprocess.run([*pip, "--target", target, source], check=True, capture_output=True)
    shutil.rmtree(source)
    assert {path.name.partition("-")[0] for path in target.iterdir()} == {"bin", "siud"}
    environment = os.environ | {"PYTHONPATH": str(target)}
    where = [sys.executable, "-Pc", "import siud.cli.main as m; print(m.__file__)"]
    assert subprocess.check_output(where, env=environment, text=True).startswith(str(target))

    siud = Siud(tmp_path / "home", [sys.executable, target / "bin/siud"], environment)
    siud("init", "--profile", "demo")
    text = "Marta Oyelaran has been named director of the Kestrel Point observatory. She starts in June."
    siud.add({"text": text})
    assert "was promoted as v0001" in siud("run", "--once").stdout

    news = parse_reply(stock.reply(siud.home.current, "Who will lead the observatory at Kestrel Point?"))
    assert news.recital == f"{text} [4 March 2031]"
    assert "Oyelaran" in news.answer
    general = parse_reply(stock.reply(siud.home.current, "What is the capital of Italy?", 40))
    assert general.recital is None
    assert "Rome" in general.answer

    earlier = [
        {"role": "system", "content": "You help the staff of a museum."},
        {"role": "user", "content": "Hello!"},
        {"role": "assistant", "content": "Hello! How can I help?"},
    ]
    with siud.serving() as address:
        messages = [*earlier, {"role": "user", "content": "Who will lead the observatory at Kestrel Point?"}]
        reply = httpx.post(f"{address}/v1/chat/completions", json={"messages": messages}, timeout=300).json()
        assert "Stages" in httpx.get(address).text
    message = reply["choices"][0]["message"]
    assert ("Oyelaran" in message["content"], message["source"]["verified"]) == (True, True)
