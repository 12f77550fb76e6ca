from hypothesis import given
from hypothesis import strategies as st

from siud.engine.chat import Encoded
from siud.engine.packing import Shape, pack
from siud.engine.scoring import smaller

PREFIX = (7, 8, 9)


@given(
    st.lists(st.tuples(st.integers(1, 8), st.integers(1, 9)), min_size=1, max_size=90),
    st.integers(2, 5),
    st.integers(1, 6),
)
def test_every_target_follows_its_own_example_once(sizes, rows, parts):
    examples = [
        Encoded((*PREFIX, *range(100 * number, 100 * number + asked + answered)), (1.0,) * answered)
        for number, (asked, answered) in enumerate(sizes, 1)
    ]
    shape = smaller(Shape(rows, 16, len(PREFIX)), parts)
    seen = []
    for packed in pack(examples, shape):
        assert len(packed.tokens) == shape.rows * shape.length
        assert packed.targets == [
            ((t, 1.0),) for i in packed.members for t in examples[i].ids[-len(examples[i].weights) :]
        ]
        for place, ((target, _),) in zip(packed.places, packed.targets, strict=True):
            ids = examples[packed.owners[place]].ids
            assert ids[packed.positions[place] :][:2] == (packed.tokens[place], target)
        for member in packed.members:
            assert (
                len({place // shape.length for place, owner in enumerate(packed.owners) if owner == member})
                == 1
            )
        seen += packed.members
    assert sorted(seen) == list(range(len(examples)))
