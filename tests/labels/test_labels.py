import numpy as np
import pytest

from advnoise import InputError
from advnoise.labels import Labels, imagenet
from advnoise.labels.words import plain

CATS, BEARS = [*range(281, 288)], [*range(294, 298)]


def described(labels, text):
    return [labels.describe(classes) for classes in labels.search(text)]


@pytest.mark.parametrize(
    ("typed", "index"),
    [
        ("Golden Retriever", 207),
        ("golden_retriever", 207),
        (' "golden-retriever"\u00a0', 207),
        (" 207 ", 207),
        (np.int64(207), 207),
        ("n02099601", 207),
        ("Carassius auratus", 1),
        ("tabby, tabby cat", 281),
        ("jack o’lantern", 607),
        ("missile", 657),
        ("t shirt", 610),
        ("ice-cream", 928),
        ("cell phone", 487),
        ("Toasters", 859),
        ("an ostrich", 9),
        ("the geese", 99),
        ("mice", 673),
        ("timber wolves", 269),
        ("hens of the woods", 996),
        ("strawberries", 949),
        ("sunglass", 836),
        ("sunglasses", 837),
        ("crane (bird)", 134),
        ("Crane bird", 134),
        ("crane (517)", 517),
        ("cardigan dog", 264),
        ("maillot, swimsuit", 639),
        ("horse", 339),
        ("a TV", 851),
        ("rooster", 7),
        ("gosling", 99),
        (0, 0),
        ("Any other class", None),
        (None, None),
    ],
)
def test_names_as_people_type_them(typed, index):
    assert getattr(imagenet().resolve(typed), "index", None) == index


@pytest.mark.parametrize(
    ("typed", "said"),
    [
        ("golden retreiver", "golden retriever. .207"),
        ("crane", "crane .bird.*134.*crane .device.*517"),
        ("cranes", "134.*517"),
        ("crane machine", "crane .device"),
        ("crane (1)", "No class"),
        ("dgo", 'Nearest: "dog .118'),
        ("elefant", 'Nearest: "elephant'),
        ("sparkle", '"sparkle".$'),
        ("kid", "No class"),
        ("entity", "Every class"),
        pytest.param("dog " * 10**4, "No class", id="long"),
        ("Cardigan", "264.*474"),
        ("great white", "great white shark"),
        ("1000", "0 to 999"),
        ("-1", "0 to 999"),
        (-1, "0 to 999"),
        (" ", "blank"),
        (True, "name or index"),
        (1.5, "name or index"),
    ],
)
def test_what_names_no_single_class(typed, said):
    with pytest.raises(InputError, match=said):
        imagenet().resolve(typed)


@pytest.mark.parametrize(
    ("typed", "indices"),
    [
        ("a dog", range(151, 269)),
        ("puppies", range(151, 269)),
        ("kitten", CATS[:5]),
        ("chicken", [7, 8]),
        ("Cats", CATS),
        ("domestic cat", CATS[:5]),
        ("bird", [*range(7, 25), *range(80, 101), *range(127, 147)]),
        ("snake", range(52, 69)),
        ("bears", BEARS),
        ("wolves", range(269, 273)),
        ("people", [981, 982, 983]),
        ("car", [407, 436, 468, 511, 609, 627, 656, 661, 751, 817]),
        ("plant", [985, 986]),
        ("helmet", [518, 560, 715]),
        ("table", [526, 532, 736]),
        ("amphibian", [408]),
        ("amphibian (8 classes)", range(25, 33)),
    ],
)
def test_a_word_above_classes_is_a_group_in_its_everyday_sense(typed, indices):
    assert imagenet().resolve(typed).indices == tuple(indices)


def test_no_group_or_plural_takes_a_name_or_synonym_from_its_class():
    labels = imagenet()
    owners = {}
    for index, synonyms in enumerate(labels.aliases):
        for word in synonyms:
            owners.setdefault(plain(word), set()).add(index)
    names = [plain(name) for name in labels.names]
    owners |= {name: {n for n, other in enumerate(names) if other == name} for name in names}
    for word, indices in owners.items():
        assert labels.find(word) == (labels.one(*indices) if len(indices) == 1 else None)


def test_every_class_and_group_can_be_typed_as_it_is_shown():
    labels = imagenet()
    everything = {classes for text in ("", *"aeiouy") for classes in labels.search(text)}
    assert len(everything) > 1400
    for classes in everything:
        assert labels.resolve(labels.spelling(classes)) == classes
        assert labels.resolve(labels.describe(classes)) == classes
        assert not labels.describe(classes).endswith(f"({classes.index})")


@pytest.mark.parametrize(
    ("typed", "first"),
    [
        ("zeb", ["zebra"]),
        ("lion", ["lion", "sea lion", "cougar", "lionfish"]),
        ("bee", ["bee", "bee eater"]),
        ("cat", ["cat (7 classes)"]),
        ("cell ph", ["cellular telephone"]),
        ("crane", ["crane (bird)", "crane (device)"]),
        ("crane (d", ["crane (device)"]),
        ("retrievers", ["retriever (5 classes)", "golden retriever"]),
        ("golden retreiv", ["golden retriever"]),
        ("207", ["golden retriever"]),
    ],
)
def test_search_puts_the_best_match_first(typed, first):
    assert described(imagenet(), typed)[: len(first)] == first


@pytest.mark.parametrize(
    ("typed", "name"),
    {
        "dgo": "dog",
        "zebar": "zebra",
        "toster": "toaster",
        "elefant": "elephant",
        "Lions": "lion",
        "golden retreiver": "golden retriever",
        "207": "golden retriever",
        **dict.fromkeys(["man", "deer", "panda", "crane", "zeb", "moose", "bride", "donkey", ""]),
    }.items(),
)
def test_only_the_word_itself_or_a_typo_of_it_is_taken_unasked(typed, name):
    meant = imagenet().meant(typed)
    assert getattr(meant, "name", None) == name
    assert meant is None or imagenet().search(typed)[0] == meant


def test_search_for_nothing_and_for_nonsense():
    assert [classes.index for classes in imagenet().search(" ")] == list(range(1000))
    assert imagenet().search("xqzzy") == imagenet().search("1000") == []
    assert imagenet().find("xqzzy") is imagenet().find("crane") is None


def test_articles_and_plurals_with_any_labels():
    labels = Labels(["cats", "a knife", "Child", "glass", "glasses", "A", "fireman"])
    typed = ["a cat", "knives", "the knife", "children", "a glass", "the glasses", "a", "firemen"]
    assert [labels.resolve(text).index for text in typed] == [0, 1, 1, 2, 3, 4, 5, 6]


def test_own_labels_that_share_a_name_are_shown_with_their_numbers():
    labels = Labels(["spam", "ham", "spam"])
    assert described(labels, "") == ["spam (0)", "ham", "spam (2)"]


def test_own_labels_have_groups_only_if_all_are_imagenets():
    names = ["beagle", "n02123045", "Persian_cat", "crane bird"]
    assert Labels(names).resolve("cat").indices == (1, 2)
    assert Labels(names).resolve("bird").index == 3
    assert Labels(imagenet().names).resolve("bird") == imagenet().resolve("bird")
    assert Labels([*names, "kitten"]).find("cat") is None
    with pytest.raises(InputError, match="Every class"):
        Labels(names).resolve("animal")


def test_a_subset_of_imagenet_has_its_own_groups():
    rows = [("n03126707", "crane"), ("n01443537", "goldfish"), ("n02012849", "crane")]
    labels = Labels.from_wordnet(rows)
    assert labels.resolve("animal").indices == (1, 2)
    assert described(labels, "crane") == ["crane (device)", "crane (bird)"]


def test_own_labels_that_look_like_numbers_or_like_each_other():
    labels = Labels(["5", "10", "A-", "A", "a", "-1"])
    assert [labels.resolve(typed).index for typed in ("5", 5, "10", "A-", "A", "a", "-1")] == [
        0,
        5,
        1,
        2,
        3,
        4,
        5,
    ]


def test_where_the_labels_are_numbers_a_number_is_a_name():
    labels = Labels([str(n) for n in (3, 8, 1, 2, 4, 5, 6, 7, 9, 20)])
    assert [labels.resolve(text).index for text in ("8", "08", " 8 ", "020")] == [1, 1, 1, 9]
    assert labels.resolve(8).name == "9"
    with pytest.raises(InputError, match='No class is called "0"'):
        labels.resolve("0")
    twice = Labels(["1", "1", "0"])
    assert twice.resolve(twice.describe(twice.one(1))).index == 1
