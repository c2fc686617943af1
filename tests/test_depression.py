"""The depression screen: reading timelines, guarding against leaks, and what the models can learn."""

import csv
import json
import random
from datetime import UTC, datetime

import pytest
from fastapi.testclient import TestClient
from hypothesis import given
from hypothesis import strategies as st

from medkg import InputError, Workspace
from medkg.api import create_app
from medkg.loaders import STARTER_PACK
from medkg.tasks.depression import reading
from medkg.tasks.depression.generated import timelines
from medkg.text.dates import parse_time
from tests.support import cli

QUICK = {"epochs": 10, "dimension": 32}
FALLING = list(timelines(2, seed=9))[1]


def save(path, users):
    path.write_text("".join(json.dumps(user) + "\n" for user in users), encoding="utf-8")
    return path


def read(path, day_first=None):
    return list(reading.read_timelines(path, None, None, day_first, labels=True))


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("timelines")
    return save(folder / "train.jsonl", timelines(120)), save(folder / "test.jsonl", timelines(100, seed=1))


@pytest.fixture(scope="module")
def trained(tmp_path_factory, files):
    workspace = Workspace(tmp_path_factory.mktemp("depression"), "")
    workspace.load(STARTER_PACK)
    workspace.depression.train(files[0], **QUICK)
    return workspace


def predict(workspace, posts, **options):
    return workspace.depression.predict(posts, model="default", **options)


@pytest.mark.parametrize(
    ("model", "sees_order"),
    [
        ("eiam-graph", True),
        ("eiam-dr", True),
        ("textcnn", False),
        ("naive-bayes", False),
        ("tfidf", False),
    ],
)
def test_only_the_order_of_emotions_separates_these_classes(trained, files, model, sees_order):
    if model != "eiam-graph":
        trained.depression.train(files[0], model=model, **QUICK)
    result = trained.depression.evaluate(files[1], model=model)
    assert result.method == "held-out users" and not any("leak" in note for note in result.notes)
    assert result.auc > 0.95 if sees_order else result.auc < 0.65
    risks = [
        trained.depression.predict(posts, model=model)
        for posts in ([p["text"] for p in FALLING["posts"]][::step] for step in (1, -1))
    ]
    assert risks[0].risk > risks[1].risk if sees_order else risks[0].risk == pytest.approx(risks[1].risk, abs=1e-3)
    assert len(risks[0].evidence) == 5


@pytest.mark.parametrize(
    ("model", "sees"),
    [
        ("eiam-dr-p", [False, True]),
        ("eiam-dr-ep", [False, False]),
        ("eiam-dr-sep", [False, False]),
        ("gru", [False, False]),
    ],
)
def test_the_ablations_lose_followers_and_then_capitals(trained, tmp_path, model, sees):
    trained.depression.train(save(tmp_path / "few.jsonl", timelines(30)), model=model, epochs=4, dimension=8)
    texts = [post["text"] for post in FALLING["posts"]]
    loud = [text.replace("happy", "HAPPY").replace("hate", "HATE").replace("lonely", "LONELY") for text in texts]
    usual, *others = (
        trained.depression.predict(posts, followers=followers, model=model).evidence
        for posts, followers in ((texts, 1), (texts, 900), (loud, 1))
    )
    assert [[e.weight for e in other] != [e.weight for e in usual] for other in others] == sees


def test_the_evidence_is_the_post_that_matters(trained, tmp_path):
    users = list(timelines(80, posts=12))
    for number, user in enumerate(users):
        random.Random(number).shuffle(user["posts"])
        user["posts"] = [post["text"] for post in user["posts"]]
        user["posts"][number % 11] = "took my zoloft" if user["label"] else "took my ibuprofen"
    workspace = Workspace(tmp_path / "home", "")
    workspace.load(STARTER_PACK)
    workspace.depression.train(save(tmp_path / "drugs.jsonl", users), features="graph", epochs=25, dimension=8)
    # An antidepressant that training never saw counts through its class in the graph.
    taking, other = (predict(workspace, [*users[0]["posts"][1:], f"took my {d}", "fine"]) for d in ("effexor", "aleve"))
    assert taking.risk > 0.7 > 0.3 > other.risk and taking.evidence[0].text == "took my effexor"
    assert taking.timeline[-2].antidepressants == ["venlafaxine"]


def test_the_default_leans_on_words_where_its_network_finds_nothing(tmp_path):
    def posts(label, number):
        return [f"took bus {at}" for at in range(10)] + [f"{'knitting' if label else 'rowing'} at {number}"]

    users = [{"user": f"u{number}", "label": number % 2, "posts": posts(number % 2, number)} for number in range(20)]
    workspace = Workspace(tmp_path / "home", "")
    workspace.depression.train(save(tmp_path / "words.jsonl", users), features="scores,tfidf", epochs=1, dimension=8)
    knitting, rowing = (predict(workspace, posts(label, 99)) for label in (1, 0))
    assert knitting.risk > 0.6 > 0.4 > rowing.risk and knitting.evidence[0].text == "knitting at 99"


def test_labelling_posts_dates_and_old_posts_change_nothing(trained):
    posts = FALLING["posts"]
    usual = predict(trained, posts).risk
    told = {"time": posts[3]["time"], "text": "I was diagnosed with severe depression"}
    assert predict(trained, [*posts, told]).risk == usual
    assert (
        predict(trained, [post | {"time": post["time"].replace("2024", "2008")} for post in posts[::-1]]).risk == usual
    )
    many = [post["text"] for post in posts] * 5
    assert predict(trained, ["so lonely"] * 50 + many).risk == predict(trained, many).risk


@pytest.mark.parametrize(
    ("posts", "reason"),
    [
        ([], "not enough posts"),
        (["so lonely", "sad"] * 4, "not enough posts"),
        (["so lonely"] * 30, "not enough posts"),
        (["今天很难过，不想出门"] * 30, "not in English"),
    ],
)
def test_no_number_without_enough_english_posts(trained, posts, reason):
    risk = predict(trained, posts)
    assert risk.risk is None and reason in risk.reason and "no diagnosis" in risk.notice


def test_a_model_is_never_measured_on_its_own_users(trained, files, tmp_path):
    trained.depression.train(files[0], model="naive-bayes")
    assert "cross-validation" in trained.depression.evaluate(files[0], model="naive-bayes").method
    renamed = [user | {"user": f"again {at}"} for at, user in enumerate(timelines(10))]
    mixed = trained.depression.evaluate(save(tmp_path / "a.jsonl", [*renamed, *timelines(20, seed=2)]), model="nb")
    assert mixed.users == 20 and "10 users were left out" in mixed.notes[0]
    with pytest.raises(InputError, match="in both"):
        trained.depression.train(files[0], dev=tmp_path / "a.jsonl", model="naive-bayes")


def test_the_leaks_of_the_real_sample_are_reported(trained, data):
    result = trained.depression.evaluate(data / "depression" / "timelines.jsonl", model="nb", folds=2, max_posts=20)
    assert result.leaks.dates.value > 0.95 and result.leaks.labelling_words.value > 0.8
    assert result.labelling_posts_dropped >= 55 and any("dates alone" in note for note in result.notes)


SPELLINGS = [
    "%Y-%m-%dT%H:%M:%SZ", "%Y/%m/%d %H:%M:%S", "%a %b %d %H:%M:%S +0000 %Y", "%d.%m.%Y %H:%M:%S",
    "%d %B %Y %I:%M:%S %p",
    "%Y年%m月%d日 %H时%M分%S秒", "%Y%m%d%H%M%S",
]  # fmt: skip


@given(st.datetimes(datetime(2006, 1, 1), datetime(2040, 1, 1)), st.sampled_from(SPELLINGS))
def test_times_in_any_usual_spelling(time, spelling):
    time = time.replace(microsecond=0, tzinfo=UTC)
    days = time.timestamp() / 86_400 + 25_569
    for written in (time.strftime(spelling), f"{time.timestamp():.0f}", f"{time.timestamp():.0f}000", f"{days:.8f}"):
        assert parse_time(written, day_first=True) == time


@pytest.mark.parametrize("spelling", ["%m/%d/%Y %H:%M", "%d/%m/%y"])
def test_a_shuffled_flat_table_gives_the_same_timelines(tmp_path, monkeypatch, spelling):
    monkeypatch.setattr(reading, "_POSTS_IN_MEMORY", 60)
    users = list(timelines(9))
    rows = [
        (p["text"], datetime.fromisoformat(p["time"]).strftime(spelling), u["user"], "否是"[u["label"]], u["followers"])
        for u in users
        for p in u["posts"]
    ]
    random.Random(0).shuffle(rows)
    with (tmp_path / "flat.csv").open("w", encoding="gb18030", newline="") as file:
        csv.writer(file).writerows([("Tweet", "Created At", "User ID", "标签", "followers"), *rows])
    flat = read(tmp_path / "flat.csv")
    assert [timeline.user for timeline in flat] == list(dict.fromkeys(row[2] for row in rows))
    assert sorted(flat, key=lambda timeline: timeline.user) == read(save(tmp_path / "nested.jsonl", users))


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("a,01/02/2024,x,1\na,03/04/2024,y,1", "line 2: '01/02/2024' could have the day or the month first"),
        ("a,13/02/2024,x,1\na,02/14/2024,y,1", "line 3: .* other order"),
        ("a,March 5,x,1", "line 2: 'March 5' is not a time"),
        ("a,2024-01-01,x,1\na,,y,1", "line 3: some of this user's posts have a time"),
        ("a,2024-01-01,x,1\na,2024-01-02,y,0", "line 3: user 'a' has the other label"),
        (",2024-01-01,x,1", "line 2: the post has no user"),
    ],
    ids=range(6),
)
def test_a_doubtful_table_names_the_line_and_cause(write, rows, message):
    with pytest.raises(InputError, match=message):
        read(write("flat.csv", f"user,time,text,label\n{rows}\n"))


def test_cli_python_and_http_agree(trained, tmp_path):
    user = FALLING | {"user": "../$x$"}
    file = save(tmp_path / "users.jsonl", [user, {"user": "quiet", "posts": ["hello"]}])
    done = cli(
        "--home",
        trained.home.root,
        "depression",
        "predict",
        file,
        "--model",
        "default",
        "--json",
        "--plot",
        tmp_path / "charts",
    )
    first, second = map(json.loads, done.stdout.splitlines())
    client = TestClient(create_app(trained, "token"), headers={"Authorization": "Bearer token"})
    reply = client.post("/v1/depression/predict", json=user | {"model": "default"}).json()
    assert first["risk"] == reply["risk"] == predict(trained, user["posts"], followers=user["followers"]).risk > 0.5
    assert first["evidence"][0]["text"] == reply["evidence"][0]["text"] and second["risk"] is None
    assert [chart.name for chart in (tmp_path / "charts").iterdir()] == ["1-____x_.png"]
