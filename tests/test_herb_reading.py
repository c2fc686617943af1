"""The prescription parser."""

import json
import time

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from medkg.errors import InputError
from medkg.loaders.herbs.core import core
from medkg.text.prescriptions import MAX_CHARACTERS, parse

NAMES = sorted(name for name in core().herbs if len(name) > 1)
FULL_WIDTH = str.maketrans("0123456789.g()", "０１２３４５６７８９．ｇ（）")


def read(text):
    return parse(text, core().knows)


def grams(text, convention=None):
    return [(item.name, item.dose and item.dose.grams(convention)) for item in read(text).items]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("生、熟地各30g", [("生地", 30), ("熟地", 30)]),
        ("羌活 防风 苍术（各9g）", [("羌活", 9), ("防风", 9), ("苍术", 9)]),
        ("细生地15克赤芍药9克赤茯苓2．4克", [("细生地", 15), ("赤芍药", 9), ("赤茯苓", 2.4)]),
        ("黄芪30g 赤白芍各10g 制川草乌各3g", [("黄芪", 30), ("赤芍", 10), ("白芍", 10), ("制川乌", 3), ("制草乌", 3)]),
        ("黃耆１５ｇ，當歸十二克；大黃1,5g", [("黄耆", 15), ("当归", 12), ("大黄", 1.5)]),
        ("三七三克百合十克半夏9克五味子6克", [("三七", 3), ("百合", 10), ("半夏", 9), ("五味子", 6)]),
        ("附子10-30g 麝香50mg 大枣5枚(15g) 生姜3片", [("附子", 30), ("麝香", 0.05), ("大枣", 15), ("生姜", None)]),
        ("1. 黄 芪 15\n2、党参 10\n(3) 甘草 6", [("黄芪", 15), ("党参", 10), ("甘草", 6)]),
        ("处方：①黄芪15②党参10 ×7剂 水煎服", [("黄芪", 15), ("党参", 10)]),
        ("10g 黄芪, 6g 甘草", [("黄芪", 10), ("甘草", 6)]),
        ("白蔻仁O．9克 附子l5克 山药lOg", [("白蔻仁", 0.9), ("附子", 15), ("山药", 10)]),
        ("附子（先煎30分钟）10g 石膏一百五克", [("附子", 10), ("石膏", 150)]),
        ("黄芪30 升麻6天麻9 车前子10包煎", [("黄芪", 30), ("升麻", 6), ("天麻", 9), ("车前子", 10)]),
        ("甘草二两百合一两三七二钱", [("甘草", None), ("百合", None), ("三七", None)]),
        ("桂枝甘草各6g", [("桂枝", 6), ("甘草", 6)]),
        ("甘\n草（二\n两） 黄\n连黄柏", [("甘草", None), ("黄连", None), ("黄柏", None)]),
    ],
)
def test_names_and_grams(text, expected):
    assert grams(text) == expected and read(text).unread == []


def test_classical_weights_have_grams_only_under_a_convention():
    [item] = read("桂枝三两（去皮）").items
    assert (item.dose.written, item.dose.grams(), item.notes) == ("三两", None, ["去皮"])
    assert [item.dose.grams(name) for name in ("textbook", "han", "market")] == [9, 45, 90]
    assert grams("桂枝（一两十二铢） 附子（炮，破八片，一枚） 甘草半斤", "han") == [
        ("桂枝", 22.5),
        ("附子", None),
        ("甘草", 120),
    ]
    assert grams("柴胡钱半 当归二钱五分 白芍一两半", "market") == [("柴胡", 4.5), ("当归", 7.5), ("白芍", 45)]


@pytest.mark.parametrize(
    "text",
    [
        "附子10g先煎半夏9g",
        "附子先煎10g 半夏9g",
        "半夏9g，先煎附子10g",
        "附子10g 先煎 半夏9g",
        "附子10g 半夏9g，附子先煎",
    ],
)
def test_a_note_goes_to_its_own_herb(text):
    assert {item.name: item.notes for item in read(text).items} == {"附子": ["先煎"], "半夏": []}


@pytest.mark.parametrize(
    ("text", "unread"),
    [
        ("四逆汤加味：半夏9g", "四逆汤加味"),
        ("甘草6g（另加甘遂1g）", "（另加甘遂1g）"),
        ("甘草6g 30g", "30g"),
        ("紫草6Q克", "6Q克"),
        ("附子I5克", "I5克"),
        ("甘草6g 桂枝9g 患者腹痛已愈", "患者腹痛已愈"),
    ],
)
def test_what_is_not_understood_is_reported(text, unread):
    assert read(text).unread == [unread]


def test_an_unknown_name_is_not_cut_into_a_known_one():
    assert grams("白花蛇舌耳草30g 假红花子9g") == [("白花蛇舌耳草", 30), ("假红花子", 9)]


@given(
    st.lists(
        st.tuples(st.sampled_from(NAMES), st.integers(1, 999), st.sampled_from(["", "(先煎)", "后下"])),
        min_size=1,
        max_size=8,
    ),
    st.sampled_from(["", " ", "，", "、", ";", "\n", "\r\n", "\t"]),
    st.sampled_from(["g", "克", " g", ""]),
    st.booleans(),
)
@settings(max_examples=300)
def test_what_is_written_is_read_back(herbs, separator, unit, wide):
    text = separator.join(f"{name}{tenths / 10:g}{unit}{note}" for name, tenths, note in herbs)
    found = read(text.translate(FULL_WIDTH) if wide else text)
    assert [(item.written, item.dose.grams(), bool(item.notes)) for item in found.items] == [
        (name, tenths / 10, bool(note)) for name, tenths, note in herbs
    ]
    assert found.unread == []


PIECES = ["附子", "甘草", "先煎", "10", *"生各、（）\n g三两半.-/0l㎎ﬁ："]


@given(st.lists(st.sampled_from(PIECES) | st.characters(codec="utf-8"), max_size=12), st.integers(0, 12))
@settings(max_examples=600)
def test_no_text_crashes_it_or_hides_a_herb(pieces, at):
    found = read("".join([*pieces[:at], "，藜芦，", *pieces[at:]]))
    assert "藜芦" in "".join([*(item.written for item in found.items), *found.unread])


@pytest.mark.parametrize("unit", ["甘", "(", "1", "甘草", "甘\n", "一两", "炙", "a ", "每日", "甘草6g", "\\x"])
def test_the_longest_text_is_read_quickly(unit):
    started = time.process_time()
    read("甘草 " + unit * ((MAX_CHARACTERS - 4) // len(unit)) + "的")
    assert time.process_time() - started < 2


def test_a_longer_text_is_refused():
    with pytest.raises(InputError, match="limit is 10,000"):
        read("甘" * (MAX_CHARACTERS + 1))


def test_counts_agree_with_the_books(data):
    lines = (data / "herbs" / "free_text" / "classical_with_count.jsonl").read_text("utf-8").splitlines()
    right = [(row["book"], len(read(row["text"]).items) == row["stated_count"]) for row in map(json.loads, lines)]
    assert {agrees for book, agrees in right if "伤寒论" in book} == {True}
    assert sum(agrees for _, agrees in right) / len(right) > 0.89
