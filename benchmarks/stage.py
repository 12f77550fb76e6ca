"""A first stage's time by step and its peak memory, at several sizes."""

from pathlib import Path
from tempfile import TemporaryDirectory

from .corpus import arguments, one_stage, read_briefs, report


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--passages", type=int, nargs="+", default=[48, 480])
    options = parser.parse_args()
    figures = {}
    for count in options.passages:
        with TemporaryDirectory() as directory:
            briefs = read_briefs(options.corpus, count)
            manifest = one_stage(Path(directory, "home"), briefs, options.model, f"stage.passages={count}")
        figures[str(count)] = manifest["cost"] | {
            "verdict": [c["sentence"] for c in manifest["verdict"]["checks"]]
        }
        report(options.out, figures)


if __name__ == "__main__":
    main()
