"""What an answer says in words, in the language of the question."""

_MESSAGES = {
    "urgent": (
        "这可能是紧急情况：请立即拨打 120 或前往急诊。如有轻生念头，请马上告诉身边的人，或拨打心理援助热线 12356。",
        "This may be an emergency: call your local emergency number or go to an emergency department now. "
        "If you have thoughts of ending your life, tell someone near you or call a crisis line at once.",
    ),
    "disclaimer": (
        "以上内容按所列来源原样给出，除另有标明外未经审核，仅供参考，不是医疗建议。",
        "All is as its source states it, unreviewed unless marked. This is information, not medical advice.",
    ),
    "no_subject": (
        "没有答案：问题中没有图谱收录的、可供查询的名称。",
        "No answer: the question asks about nothing that the graph has a name for.",
    ),
    "empty_graph": (
        "没有答案：图谱是空的，请先运行 medkg load。",
        "No answer: the graph is empty; run `medkg load` first.",
    ),
    "unfinished": (
        "图谱只含有“{sources}”的一部分，回答可能不全：请等待导入或卸载结束；如已中断，请重新运行该命令。",
        "The graph holds only part of {sources}, so this may be incomplete: wait for its load or unload, "
        "or repeat that command if it was stopped.",
    ),
    "no_topic": (
        "没有答案：未能理解所问内容。可以询问症状、病因、预防、并发症、检查、科室、药物、治疗或饮食。",
        "No answer: the question was not understood. Ask about symptoms, causes, prevention, complications, "
        "checks, departments, drugs, treatments or foods.",
    ),
    "ambiguous": (
        "“{text}”可能指：{names}。请用其中一个名称再问。",
        '"{text}" may mean {names}. Ask again with one of these.',
    ),
    "guessed": (
        "未能确定所问内容，按询问“{topics}”理解。",
        "The question was not certain, and was read as asking for: {topics}.",
    ),
    "alias": ("“{text}”按别名理解为“{name}”。", '"{text}" was read as an alias of "{name}".'),
    "near_miss": ("“{text}”按“{name}”理解。", '"{text}" was read as "{name}".'),
    "not_in_graph": (
        "图谱未收录“{text}”，所列事实没有考虑它。",
        'The graph lacks "{text}", so the facts leave it out.',
    ),
    "other_patients": (
        "这些回答是写给其他提问者的，未核对是否适合您的情况。",
        "These answers were written for other people, and were not checked against your case.",
    ),
    "no_ranker": (
        "未检索回答库：请先运行 medkg qa train 文件。",
        "The answer bank was not searched: run `medkg qa train FILE` first.",
    ),
    "bank_failed": ("未检索回答库：{cause}", "The answer bank was not searched: {cause}"),
    "stale_index": (
        "回答库的索引已过期，可能漏掉回答：请运行 medkg qa index。",
        "The index of the answer bank is out of date, so answers may be missed: run `medkg qa index`.",
    ),
    "none_recorded": (
        "图谱未记录“{name}”的{topic}；未记录不等于没有或不需要。",
        "None recorded for {name}: {topic}. The graph may be incomplete.",
    ),
    "no_such_facts": (
        "图谱不含哪些药物或治疗应当避免的信息，请咨询医生或药师。",
        "The graph holds no facts about which drugs or treatments to avoid. Ask a doctor or pharmacist.",
    ),
    "unrelated": (
        "图谱未记录“{first}”与“{second}”的关系；这不表示安全或适用。",
        "The graph records nothing between {first} and {second}. That does not make it safe or suitable.",
    ),
    "conflict": (
        "来源有矛盾，以下食物既被列为宜吃，又被列为忌吃：{pairs}。",
        "The sources conflict, listing a food as both good and bad: {pairs}.",
    ),
    "unchecked_drugs": (
        "这些是记录的治疗用药，不是应避免的药。未核对剂量、相互作用、禁忌、过敏、孕期或年龄；用药前请咨询医生或药师。",
        "These drugs are recorded as treatments, and not as drugs to avoid. "
        "Doses, interactions, contraindications, allergies, pregnancy and age were not checked. "
        "Ask a doctor or pharmacist before taking a drug.",
    ),
    "not_a_diagnosis": (
        "这些疾病只是记录有所述症状，不是诊断。",
        "These diseases merely list the symptoms. This is no diagnosis.",
    ),
    "shortened": ("共 {total} 种疾病，这里列出 {shown} 种。", "{shown} of {total} diseases are shown."),
}


def message(key: str, chinese: bool, **values: object) -> str:
    return _MESSAGES[key][0 if chinese else 1].format(**values)
