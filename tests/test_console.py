"""Each page of the console in Chromium. A page fails on any console error, or any request to another origin."""

import csv
import io
import json
import os
import re
import shutil
import socket
import threading
from contextlib import ExitStack, contextmanager
from functools import cache
from urllib.parse import quote

import pytest
import uvicorn
from fastapi.testclient import TestClient
from PIL import Image
from playwright.sync_api import expect, sync_playwright

from medkg import Workspace
from medkg.api import create_app
from medkg.api.console import STATIC
from medkg.loaders import STARTER_PACK, STARTER_SOURCE
from medkg.tasks.adr import SAMPLE_POSTS
from medkg.tasks.depression.generated import timelines
from tests.support import TYPED, missing
from tests.test_herb_model import prescriptions
from tests.test_ranking import DISEASES, consultations, pairs_file

TOKEN = "t+/=%密"
MARKUP = '<img src=x onerror="alert(1)"> a/b#c%'
FLAGS = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--no-first-run"]
EXAMPLES = json.loads(re.search(r"= (\[.*\]);", (STATIC / "cypher-examples.js").read_text("utf-8"), re.DOTALL)[1])
PAGES = ("explore", "cypher", "ask", "herbs", "adr", "depression")
expect.set_options(timeout=30_000)


def furnish(folder):
    """The starter pack with a hub, a picture and an awkward name, and the cheapest model for each task."""
    workspace = Workspace(folder / "home", "")
    awkward = MARKUP.replace('"', '""')
    hub = "".join(f"Disease,病{at:02},IN_DEPARTMENT,Department,大科\n" for at in range(45))
    (folder / "extra.csv").write_text(f'{TYPED}{hub}Disease,"{awkward}",<b>,Department,小科\n', "utf-8")
    (folder / "photos").mkdir()
    Image.new("RGB", (640, 480), "teal").save(folder / "photos" / "百日咳.png")
    workspace.load(STARTER_PACK, folder / "extra.csv", folder / "photos", source=STARTER_SOURCE)
    (folder / "users.jsonl").write_text("\n".join(map(json.dumps, timelines(30))), "utf-8")
    pairs = pairs_file(folder / "pairs.jsonl", consultations(DISEASES))
    workspace.herbs.train(prescriptions(folder / "herbs.jsonl", 200, 0), epochs=1)
    workspace.embed.train(epochs=1, steps=2, dimension=8, modalities="structure")
    workspace.qa.train(pairs, encoder="none")
    workspace.qa.index(pairs)
    workspace.adr.train(SAMPLE_POSTS, model="tfidf")
    workspace.depression.train(folder / "users.jsonl", epochs=1, dimension=8)
    return workspace


@contextmanager
def serving(workspace):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        server = uvicorn.Server(uvicorn.Config(create_app(workspace, TOKEN), log_level="warning"))
        thread = threading.Thread(target=server.run, args=([listener],))
        thread.start()
        try:
            yield f"http://127.0.0.1:{listener.getsockname()[1]}"
        finally:
            server.should_exit = True
            thread.join()


@pytest.fixture(scope="module")
def chromium():
    if not (path := os.environ.get("MEDKG_TEST_CHROMIUM") or shutil.which("chromium")):
        missing("no Chromium to test the console in; install it, or set MEDKG_TEST_CHROMIUM")
    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=path, args=FLAGS) as browser:
        yield browser


@pytest.fixture(scope="module")
def furnished(tmp_path_factory):
    with furnish(tmp_path_factory.mktemp("console")) as workspace:
        yield workspace


@pytest.fixture(scope="module")
def url(chromium, furnished):
    with serving(furnished) as address:
        yield address


@pytest.fixture(scope="module")
def tab(chromium):
    """A tab for each locale, kept between tests, since a new one costs more than most of them."""
    return cache(lambda locale: chromium.new_page(locale=locale, timezone_id="Asia/Shanghai"))


@pytest.fixture
def visit(tab, url):
    """Opens the link that `serve` prints. `refusals` are the statuses that the test brings about."""
    faults = []

    def visit(route="", *, token=TOKEN, refusals=(), locale="en-GB", width=1280):
        def logged(message):
            if message.type == "error" and not any(f"status of {status}" in message.text for status in refusals):
                faults.append(message.text)

        def sent(request):
            if not request.url.removeprefix("blob:").startswith(f"{url}/"):
                faults.append(request.url)

        page = tab(locale)
        page.set_viewport_size({"width": width, "height": 720})
        afterwards.callback(page.goto, "about:blank")
        afterwards.callback(page.evaluate, "localStorage.clear(), sessionStorage.clear()")
        for event, listener in {"console": logged, "request": sent, "pageerror": lambda e: faults.append(e)}.items():
            page.on(event, listener)
            afterwards.callback(page.remove_listener, event, listener)
        page.goto(f"{url}/#token={quote(token)}")
        if route:
            page.goto(f"{url}/#/{route}")
        return page

    with ExitStack() as afterwards:
        yield visit
    assert not faults


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def send(page, label, text):
    page.get_by_label(label).fill(text)
    page.get_by_label(label).press("Control+Enter")


def kept(page):
    """All that outlasts the page."""
    return page.evaluate("[location.href, ...Object.values(localStorage), ...Object.values(sessionStorage)]")


def test_the_token_leaves_the_address_and_is_asked_for_when_wrong(visit, url):
    page = visit(token="stale", refusals=[401])
    expect(page.get_by_role("alert")).to_have_text("The server refused that token.")
    assert kept(page) == [f"{url}/"]
    page.get_by_label("Token").fill(TOKEN)
    page.keyboard.press("Enter")
    expect(page.locator(".tiles")).to_contain_text("Body part")
    page.reload()
    expect(page.locator(".tiles")).to_be_visible()
    assert kept(page) == [f"{url}/", TOKEN]


def test_the_files_are_open_to_all_and_sent_with_a_strict_policy(furnished):
    client = TestClient(create_app(furnished, TOKEN))
    for path, kind in {"/": "text/html", "/console/vis-network.js": "text/javascript"}.items():
        headers = client.get(path).headers
        assert headers["content-type"].startswith(kind) and headers["x-content-type-options"] == "nosniff"
        assert "default-src 'none'" in (policy := headers["content-security-policy"]) and "unsafe" not in policy
    assert client.get("/console/__init__.py").status_code == 404


def test_from_a_search_to_a_node_and_its_bookmark(visit):
    page = visit()
    page.get_by_label("Name or alias").fill("ＰＥＲＴＵ")
    page.get_by_role("link", name="百日咳").click()
    page.reload()
    expect(page.get_by_role("heading", level=1)).to_have_text("pertussis百日咳")
    expect(page.locator(".group", has_text="symptoms")).to_contain_text(f"{STARTER_SOURCE} unreviewed")
    expect(page.locator("section", has_text="Similar nodes").get_by_role("link")).to_have_count(10)
    expect(page.locator(".gallery img")).to_have_js_property("naturalWidth", 320)
    page.locator(".gallery img").click()
    expect(page.locator("dialog img")).to_have_js_property("naturalWidth", 640)


def test_a_hub_is_paged_and_its_picture_grows_where_it_is_clicked(visit):
    page = visit("node/Department/大科")
    group = page.locator(".group")
    expect(group.get_by_role("link")).to_have_count(20)
    for shown in ("21–40 / 45", "41–45 / 45"):
        press(page, "Next")
        expect(group).to_contain_text(shown)
    expect(group.get_by_role("link")).to_have_count(5)
    expect(page.get_by_role("img", name="A graph of 21 nodes")).to_be_visible()
    page.wait_for_timeout(300)  # The layout has no event that a user could see.
    pixels = Image.open(io.BytesIO(page.locator("canvas").screenshot())).convert("RGB")
    at = [match.start() // 3 for match in re.finditer(re.escape(bytes.fromhex("4b5d8f")), pixels.tobytes())]
    x, y = (sum(parts) / len(at) for parts in ([i % pixels.width for i in at], [i // pixels.width for i in at]))
    page.locator("canvas").click(position={"x": x, "y": y})
    expect(page.get_by_role("img", name="A graph of 41 nodes")).to_be_visible()
    expect(page.locator(".picture .status")).to_contain_text("40 of 45")


def test_the_graph_s_text_stays_text(visit):
    page = visit("node/Department/小科", refusals=[404])
    page.locator(".group", has_text="<b>").get_by_role("link").click()
    expect(page.get_by_role("heading", level=1)).to_have_text(MARKUP)
    page.get_by_label("A node of the picture").select_option(label="小科")
    press(page, "Expand")
    expect(page.locator(".picture .status")).to_contain_text("小科 1 of 1")
    assert not page.locator("main img, main b").count()
    page.goto(page.url.replace("/Disease/", "/Drug/"))
    expect(page.locator(".matches")).to_contain_text(MARKUP)


def test_cypher_examples_give_tables_and_graphs(visit):
    page = visit("cypher", refusals=[400])
    for example in EXAMPLES:
        press(page, example["title"][0])
        expect(page.locator(".output")).to_contain_text(re.compile(r"\d rows"))
    expect(page.locator("canvas")).to_be_visible()
    press(page, "Table")
    expect(page.locator("tbody tr").first).to_contain_text("-HAS_INGREDIENT→")
    press(page, "<b>")
    expect(page.get_by_role("img", name="A graph of 2 nodes")).to_be_visible()
    send(page, "Query", "CREATE (:Disease {name: 'x'})")
    expect(page.get_by_role("alert")).to_contain_text("The query was refused.")


def test_cypher_examples_run_on_neo4j(neo4j_uri, tmp_path):
    with Workspace(tmp_path, neo4j_uri) as workspace:
        workspace.load(STARTER_PACK)
        client = TestClient(create_app(workspace, "t"), headers={"Authorization": "Bearer t"})
        for example in EXAMPLES:
            reply = client.post("/v1/cypher", json={key: example[key] for key in example.keys() - {"title"}})
            assert reply.status_code == 200 and reply.json(), reply.text


def test_the_csv_opens_in_a_spreadsheet_as_it_is(visit):
    page = visit("cypher")
    page.get_by_label("Parameters").fill(json.dumps({"text": '百日咳, "a"\nb'}))
    send(page, "Query", "RETURN '=1+1' AS `@sum`, $text AS 名称, -2 AS n, ['a', 'b'] AS list, null AS nothing")
    with page.expect_download() as download:
        press(page, "Download CSV")
    text = download.value.path().read_bytes().decode()
    assert text[0] == "\ufeff" and list(csv.DictReader(io.StringIO(text[1:]))) == [
        {"'@sum": "'=1+1", "名称": '百日咳, "a"\nb', "n": "-2", "list": "a|b", "nothing": ""}
    ]


def test_ask_marks_mentions_puts_urgent_advice_first_and_shades_paths(visit, furnished, url):
    page = visit("ask")
    send(page, "Question", question := "😀𠮷<b>没有发烧，但是咳嗽、头痛，想自杀，是什么病？")
    expect(page.locator(".output > :first-child")).to_contain_text("120")
    expect(page.locator("mark > span")).to_contain_text(["发烧", "咳嗽", "头痛"])
    expect(page.locator("mark.negated")).to_have_text("发烧Symptom · negated")
    expect(page.locator(".marked")).to_contain_text("😀𠮷<b>没有发烧")
    expect(page.locator("tbody tr")).to_have_count(len(furnished.ask(question).diseases))
    assert kept(page) == [f"{url}/#/ask", TOKEN]

    send(page, "Question", question := "痛风吃什么药")
    answer = furnished.ask(question)
    weights = [path.weight for ranked in answer.answers for path in ranked.paths]
    expect(page.locator(".weight")).to_have_count(len(weights))
    shades = page.locator(".paths li").evaluate_all("all => all.map(li => getComputedStyle(li).backgroundColor)")
    reds = [float(re.search(r"[\d.]+", shade)[0]) for shade in shades]
    assert reds[weights.index(max(weights))] < reds[weights.index(min(weights))]
    expect(page.locator(".group").first).to_contain_text(f"{STARTER_SOURCE} unreviewed")
    expect(page.locator(".disclaimer")).to_have_text(answer.disclaimer)
    page.locator(".group .chips a").first.click()
    expect(page.get_by_role("heading", level=1)).to_contain_text(answer.facts[0].tail)


def test_a_review_never_shows_the_unchecked_as_fine(visit):
    page = visit("herbs")
    press(page, "Several faults, in pregnancy")
    expect(page.locator(".finding", has_text="Incompatible")).to_contain_text("high Incompatible 炙甘草、醋甘遂")
    expect(page.locator(".verdict")).to_contain_text("allergies, since none were given")
    page.get_by_label("Prescription", exact=True).fill("党参9g 白术9g 茯苓9g 陈皮6g 某某草3g")
    expect(page.locator(".stale")).to_be_visible()
    page.get_by_label("pregnant").uncheck()
    press(page, "Review")
    expect(page.locator("tbody tr").last).to_contain_text("unknown: not checked")
    expect(page.locator(".chart rect")).to_have_count(4)
    expect(page.locator(".chart")).to_contain_text("not scored")
    expect(page.locator(".stale")).to_have_count(0)
    press(page, "中文")
    expect(page.get_by_label("处方", exact=True)).to_have_value(re.compile("某某草"))
    expect(page.locator(".verdict")).to_contain_text("处方与诊断是否相符")


def test_a_review_s_grounds_are_put_into_chinese(visit):
    page = visit("herbs", locale="zh-CN")
    for condition in ("妊娠", "儿童", "高血压"):
        page.get_by_label(condition).check()
    page.get_by_label("过敏药味").fill("茯苓")
    page.get_by_label("处方", exact=True).fill(
        "甘草6g 炙甘草9g 甘遂1g 附片30g 茯苓 麻黄一两 贝母6g 阿胶6g 大枣3枚 某某草3g"
    )
    press(page, "审核")
    expect(page.locator(".output")).to_contain_text("用量 30 g 是附子每日限量 15 g 的 2 倍，且该药有毒")
    expect(page.locator(".output")).to_contain_text("甘遂：妊娠期禁用")
    assert not [line for line in page.locator(".output").inner_text().splitlines() if re.search("[a-z]{2}", line)]


def test_reactions_are_marked_by_code_point(visit):
    page = visit("adr")
    send(page, "Posts, one a line", "😀😀 <i>zoloft gave me a headache but no nausea\n\n吃了药以后头很痛")
    expect(page.locator("mark > span")).to_have_text(["zoloft", "headache", "nausea"])
    expect(page.locator("mark.negated > span")).to_have_text("nausea")
    expect(page.locator("tbody tr")).to_have_text("sertralineheadachea listed side effect")
    expect(page.locator(".output section").last).to_contain_text("Not scored")


def test_the_depression_timeline(visit):
    page = visit("depression")
    press(page, "A made-up month")
    expect(page.get_by_role("heading", name=re.compile(r"Risk [01]\.\d\d"))).to_be_visible()
    expect(page.locator("circle.post")).to_have_count(14)
    expect(page.locator("circle.heavy")).to_have_count(5)
    expect(page.locator(".chart")).to_contain_text("2024-03-27")
    expect(page.locator(".caution")).to_contain_text("no diagnosis")
    send(page, "Posts, one a line", "so sad")
    expect(page.locator(".verdict")).to_contain_text("Not assessed")


def test_a_page_without_its_model_names_the_command(visit, furnished, url):
    hidden = furnished.home.models.rename(furnished.home.root / "hidden")
    try:
        page = visit(refusals=[409])
        tasks = {"node/Disease/感冒": "embed", "ask": "qa", "herbs": "herbs", "depression": "depression", "adr": "adr"}
        for route, task in tasks.items():
            page.goto(f"{url}/#/{route}")
            expect(page.locator(".untrained code")).to_contain_text(f"medkg {task} train")
        press(page, "Three made-up posts")
        expect(page.get_by_role("alert")).to_contain_text(re.compile("The model is not trained.*medkg adr train"))
    finally:
        hidden.rename(furnished.home.models)


def test_every_page_in_chinese_on_a_phone(visit, url):
    page = visit(locale="zh-CN", width=360)
    for route in (*PAGES, "node/Disease/感冒"):
        page.goto(f"{url}/#/{route}")
        expect(page.locator("nav [aria-current]")).to_have_attribute(
            "href", f"#/{route if route in PAGES else PAGES[0]}"
        )
        if route in PAGES[1:]:
            page.locator("button.example").first.click()
        expect(page.locator(".output .card, .columns.node").first).to_be_visible()
        expect(page.locator(".loading, .error, .untrained")).to_have_count(0)
        assert page.evaluate("document.documentElement.scrollWidth") <= 360, route
        controls = page.locator("input, select, textarea")
        assert controls.evaluate_all("all => all.every(one => one.labels.length || one.ariaLabel)"), route
    expect(page.locator("html")).to_have_attribute("lang", "zh-Hans")
    press(page, "English")
    page.reload()
    expect(page.get_by_role("heading", level=1)).to_contain_text("common cold")
