import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from medkg import InputError
from medkg.qa.pairs import Pair, Pairs, random_lists, read_candidates, read_pairs, split_pairs
from medkg.text.grams import count_grams
from medkg.text.masking import mask_private


@pytest.mark.parametrize(
    ("content", "encoding"),
    [
        ("question,answer\n头痛 怎么办,休息\n", "utf-8"),
        ("常见问答\n\n问题;回答\n头痛 怎么办;休息\n;\n", "gb18030"),
        ("department,title,ask,answer\n内科,头痛,怎么办,休息\n内科,头痛 怎么办,无,休息\n", "utf-16"),
        ('{"questions": "头痛 怎么办", "answers": "休息"}\n', "utf-8"),
        ("Question\tAnswer\tLabel\n头痛 怎么办\t喝酒\t0\n头痛 怎么办\t休息\t是\n头痛 怎么办\t熬夜\tNo\n", "utf-8-sig"),
    ],
)
def test_the_usual_tables_give_the_right_pairs_alone(write, content, encoding):
    assert read_pairs(write("pairs.txt", content, encoding)).pairs == [Pair("头痛 怎么办", "休息")]


def test_a_label_that_is_not_yes_or_no_is_never_guessed(write):
    file = write("pairs.csv", "question,answer,label\n头痛,休息,内科\n")
    with pytest.raises(InputError, match=r"line 2.*内科"):
        read_pairs(file)
    assert len(read_pairs(file, {"label": ""}).pairs) == 1


def test_a_file_of_wrong_pairs_says_why_it_is_unusable(write):
    with pytest.raises(InputError, match="1 labelled as wrong, 1 without"):
        read_pairs(write("pairs.csv", "question,answer,label\n头痛,喝酒,0\n头痛,,1\n"))


def test_negatives_still_name_their_rows_when_others_are_skipped(write):
    rows = [("a", "1", [2, 3]), ("b", "", []), ("c", "3", [0]), ("d", "4", [1, 2])]
    lines = (json.dumps({"question": q, "answer": a, "negatives": n}) for q, a, n in rows)
    read = read_pairs(write("pairs.jsonl", "\n".join(lines)))
    assert read.negatives == [[1, 2], [0], [1]]
    assert random_lists(read.pairs, 2, 0, read.negatives).tolist() == [[0, 1], [1, 0], [2, 1]]


def test_an_empty_candidate_keeps_its_place(write):
    as_json = write("rows.jsonl", '{"question": "q", "candidates": ["a", "", "b"]}')
    as_csv = write("rows.csv", 'question,candidates\nq,"[""a"", """", ""b""]"\n')
    assert list(read_candidates(as_json)) == list(read_candidates(as_csv)) == [("q", ["a", "", "b"])]


def test_the_public_formats(data):
    counts = [len(read_pairs(file).pairs) for file in sorted((data / "qa" / "raw").iterdir())]
    assert len(counts) == 2 and min(counts) > 5000


@given(st.lists(st.tuples(st.integers(0, 40), st.integers(0, 40)), min_size=60, max_size=90, unique=True))
def test_no_question_is_on_both_sides_and_no_right_answer_is_called_wrong(numbers):
    pairs = [Pair(f"q{question}", f"a{answer}") for question, answer in [*numbers, *((n, n) for n in range(41, 61))]]
    train, dev = split_pairs(Pairs(pairs), None, 0)
    assert sorted(train + dev) == sorted(pairs) and not {p.question for p in train} & {p.question for p in dev}
    for own, *wrong in random_lists(pairs, 5, 0):
        assert all(Pair(pairs[own].question, pairs[row].answer) not in pairs for row in wrong)


@pytest.mark.parametrize(
    ("text", "masked"),
    [
        ("请打13912345678或010-66668888", "请打***或***"),
        ("手机１３９ １２３４ ５６７８。", "手机***。"),
        ("身份证11010119900307123X，QQ：1234567", "身份证***，QQ：***"),
        ("加微信号 Doctor_Li88 咨询", "加微信号 *** 咨询"),
        ("mail li@example.org, call (555) 010-9999 or +44 20 7946 0958", "mail ***, call *** or ***"),
    ],
)
def test_private_numbers_are_masked(text, masked):
    assert mask_private(text) == masked


@pytest.mark.parametrize(
    "text",
    [
        "2019-03-07 血小板 125000，每次0.25g",
        "病毒量13000000000 IU/ml",
        "拨打电话120",
        "青霉素800000单位",
        "血压120-140/80-90",
    ],
)
def test_clinical_numbers_are_kept(text):
    assert mask_private(text) == text


@given(st.lists(st.text(max_size=12), max_size=4))
def test_a_text_has_the_same_grams_whatever_stands_beside_it(texts):
    together = count_grams(texts)
    assert together.shape[0] == len(texts)
    assert all((together[[row]] != count_grams([text])).nnz == 0 for row, text in enumerate(texts))


def test_grams_keep_the_columns_that_saved_models_know():
    assert count_grams(["頭痛 Fever"]).indices.tolist() == [22836, 30171, 190929, 717165, 1384856]
