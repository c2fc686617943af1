"""What a question asks for, read from its words once the names in it are masked."""

import re

from medkg.qa.topics import (
    BAD_FOODS,
    DESCRIPTION,
    DISEASES_OF,
    DRUGS,
    GOOD_FOODS,
    HARMED,
    SUITED,
    TOPICS,
    TREATMENTS,
    UNSAFE_TREATMENTS,
    Topic,
)

NAME = "\ufffc"
"""Stands in a question for each name, so that a word inside a name (药物性肝炎) is never taken for a request."""

_CLAUSES = re.compile("[,;。?!]")
_WHAT = "(?:(?<!为)(?:什么|啥)(?!时)|哪些|(?<=[有吃用做])那些|哪种|何种|哪类)"
_HOW = "(?:怎[么样]样?|如何|咋)"
_BRINGS = "(?:引起|引发|导致|造成|诱发)"
_AVOID = re.compile(
    r"(?<!能)不能|(?<!可)(?<!可以)不可|不宜|不要|不该|不应|不得(?![患上\ufffc])|不许|不适合|不建议|不推荐|[吃喝用对].{0,6}不[好利]|不[吃喝用]|别[吃喝用碰]|少[吃喝用]|勿"
    rf"|忌|禁|慎用|限制[吃喝用食摄]|避免|远离|戒|有害|坏处|加重|危险|停[用药]|[吃喝用]不[得了]|(?:药物?|食物|东西|[吃喝]了?{_WHAT}).{{0,4}}(?:{_BRINGS}|[会易][得患])"
    r"|停掉|[回躲]避|[避躲绕]开|谨慎|[小当]心|黑名单|雷区|出事|加剧|恶化|排除|最怕|不利|不会给|[碰沾]不得|唔[食得]|不合适"
    r"|\b(?:forbid\w*|ban(?:ned)?|prohibit\w*|off.limits|withh[eo]ld|discontinu\w+|caution\w*|careful|warn\w*|worst)\b"
    r"|\b(?:unsuitable|inadvisable|refuse|refrain|steer clear|keep away|give up|less of|cut (?:out|down|back)|no.go)\b"
    r"|\b(?:avoid\w*|not|never|cannot|\w+n't|bad|harm\w*|unsafe|dangerous|worse\w*|contraindicat\w+|stay away|stop)\b"
    r"|\b(?:to|i|we|be|should) (?:limit|restrict|skip)"
    r"|\b(?:drugs?|medic\w+|meds|foods?) (?:can |may )?(?:cause|trigger)"
)
_DRUG = re.compile(
    rf"(?:{_WHAT}|哪个)[^,]{{0,4}}?(?<!山)药(?!膳)|{_HOW}[用吃服]药|效药|[用吃服]药(?!.*[吗么])|药[物品]|药有{_WHAT}|服用?{_WHAT}"
    r"|[首可]选药|哪几[种类样][^,]{0,3}药|药有哪|\b(?:antibiotics|painkillers|over.the.counter)\b"
    r"|\b(?:drugs?|medic(?:ine|ation)s?|meds|pills?|tablets?|prescribed?)\b|\bwhat\b.*\btake\b"
)
_FOOD = re.compile(
    rf"[吃喝]点?些?{_WHAT}|{_WHAT}.{{0,6}}[吃喝]|食物|食品|忌口|忌[吃食]|忌{_WHAT}|宜[吃食]|{_WHAT}东西.{{0,3}}碰|饮食上?的?(?:有{_WHAT})?禁忌"
    r"|\bfoods?\b|\bwhat\b.*\b(?:eat|drink)\b"
)
# There are too many ways to ask what does harm to list them, so it is the foods to eat that need a plain request.
_WHOLESOME = re.compile(
    rf"好(?!发)|宜|适合|推荐|建议|有[益利助]|帮助|补|缓解|改善|调[理节]|恢复|康复|治|[能以该要多][吃喝]|[吃喝]点?些?{_WHAT}(?:食[物品]|东西|水果|蔬?菜)?[呢啊呀]?\W*$"
    r"|\b(?:good|best|help\w*|recommend\w*|suit\w*|benefi\w+|healthy)\b|\b(?:can|should|to)\b.*\b(?:eat|drink)\b"
    rf"|\bfoods? for {NAME}"
)
_WARDS_OFF = re.compile(
    rf"[吃喝].*(?:避免|远离|不会|不容?易)[得患]?上?{NAME}|\b(?:help|to)s? avoid (?:getting )?{NAME}"
)
_DRUG_DOES_HARM = re.compile(
    rf"{_WHAT}.{{0,4}}药[物品]?(?:是?不安全|有风险|会?伤[肝肾胃身]"
    r"|(?:可能)?(?:会|容?易)[^降减防控缓治不 ]{0,6}(?:严重|恶化|升高|发作))"
    rf"|{_WHAT}.{{0,4}}药.{{0,8}}(?:冲突|相克)"
    r"|\b(?:drugs?|medic\w+|meds|pills?) (?:\w+ ){0,2}(?:interact|raise|aggravate|exacerbate|risky|clash|flare)"
)
# Likewise the drugs that treat, which must never be given as the answer to what should be avoided.
_REMEDY = re.compile(
    rf"治|疗|好|[有见]效|效药|合适|一般|通常|管用|管{NAME}|缓解|控制|减[少轻]|改善|预防|推荐|建议|[首可]选|常[用备]|一线|对症|针对|适合|外用|{_HOW}[用吃服]药"
    rf"|(?:[吃用服打抹擦涂开买含喝]|{NAME}\W?有)[点些的]?(?:{_WHAT}|哪).{{0,4}}[药针].?[呢啊呀]?\W*$|[能以该要][吃用服买]|{NAME}\W?的?用?药[物品]?\W*$"
    r"|\b(?:treat\w*|cur\w+|help\w*|reliev\w+|eas\w+|works?|best|good|effective|control\w*|recommend\w*|prescrib\w+|used?"
    rf"|tak\w+|given?|approved|first.line|choice|options?|need\w*|for (?:\w+ )?{NAME})(?!\w)|^{NAME} \w+\W*$"
)
_DIET = re.compile(r"饮食|宜忌|\bdiet")
_TREAT = re.compile(
    rf"{_HOW}(?:才?能|去)?(?:彻底|完全)?(?:[医救诊]?治|办|整|处理|控制|缓解|改善|解决|调理|好)|(?:办法|方法|法子)[能可以]*治"
    rf"|[诊救医]治[方办]法|{NAME}有{_WHAT}好?[方办]法|治疗(?!费|周期|时间|要?多[久长少])|疗法|治法"
    r"|\b(?:treat(?:ed|ments?)?|therap(?:y|ies)|remed(?:y|ies)|manage\w*|be done|get rid of|relieve)\b"
    r"|\bhow (?:to|do \w+|can \w+) cure\b"
)
_REVERSE = re.compile(
    rf"{_WHAT}(?:样的)?(?:疾?病(?![因原])|人)|治疗?{_WHAT}|主治|适应[症证]|(?:[查测看照]得?出|[查测]|发现|用于|管|对付){_WHAT}|干[嘛啥]用|{_WHAT}(?:毛病|患者)"
    rf"|{_WHAT}(?:用|作用|好处|功效)|[功用][效途]|怎么回事|怎么了"
    r"|\b(?:wh(?:at|ich) (?:disease|condition|illness)|used (?:for|to)|good for|(?:does|can) \S+ (?:treat|detect|find))"
    r"|\b(?:indicat(?:ions|ed)|wh(?:at|ich) (?:ailment|disorder))"
)
_BENEFIT = re.compile(r"适合|适宜|有好处|有益|\bgood for\b")
_SYMPTOMS = (
    rf"(?<!并发)症状|表现|症候|征兆|前兆|先兆|[体表特]征|迹象|信号|{_WHAT}(?:感觉|样子|反应)|身体会怎|出现{_WHAT}"
    r"|\b(?:symptoms?|signs?|present\w*|(?:feel|look) like|shows? (?:itself|up)|manifest\w*|clinical features)\b"
)
_COMPLICATIONS = (
    rf"并发|合并症|后果|危害|后遗症|(?:{_BRINGS}|发展[成为])(?:{_WHAT}(?!症状)|别的|其他)"
    rf"|伴发|继发|(?:[转变]成|[带惹引]出|落下)(?:{_WHAT}|别的|其他)|\b(?:sequelae|comorbid|consequences|left untreated)"
    r"|\bother (?:disease|condition|illness|problem)"
    rf"|\bcomplicat|\bwhat\b.* {NAME} (?:lead to|cause|turn into)\b"
)
_CAUSE = (
    rf"病因|原因|成因|诱因|起因|(?:发病|形成)的?(?:机[制理]|原理)|为什么|为啥|为何|因何|{_HOW}(?:会|得|来|形成|{_BRINGS})"
    rf"|{_WHAT}(?:因素|情况下?)?会?(?:{_BRINGS}|容?易[得患])|[跟和与]{_WHAT}(?:因素)?有关"
    rf"|\bwhy\b|\bcause[sd]?\b(?!\W*$)|\bcauses\b|\b(?:leads? to|triggers?|how do(?:es)? \w+ get) {NAME}"
    r"|根源|病根|所致|\b(?:comes? from|a?etiology|reasons?|how come)\b"
)
_PREVENTION = (
    rf"预防|防止|防范|{_HOW}防|(?:避免|远离)(?:[得患]上?)?{NAME}|才能?不会?[得患]|(?:降低|减少).{{0,6}}风险"
    rf"|防[控备得]|杜绝|提防|\b(?:avoidable|ward off|prophyla|protect\b)"
    rf"|\bprevent|\b(?:avoid|keep from) (?:getting )?{NAME}|\b(?:lower|reduce) \w+ risk"
)
_CHECKS = (
    rf"检[查测]|化验|验[血尿]|确诊(?!了|.?{NAME}[,了])|诊断|筛查|{_HOW}(?:才能)?查|查.?些?(?:{_WHAT}|哪)|做[^,]{{0,3}}(?:ct|b超|核磁|活检)|拍.?片"
    r"|\b(?:tests?|check(?:s|ed)?|exam\w*|diagnos(?!ed with)\w+|detected)\b"
    r"|\b(?:work.?up|scans?|labs|screening|investigations)\b"
)
_DEPARTMENT = (
    rf"科室|挂.{{0,3}}[科号]|(?:{_WHAT}|哪一?个?|何)(?:专?科|门诊|诊室|医生|大夫)|科别|科还是|[去到]哪[里儿]?看"
    r"|\b(?:department|dept|specialist|speciali?ty|who (?:should|do) I see)\b"
    r"|\b(?:which|what|kind of|type of|sort of) (?:doctor|physician|consultant|clinic|ward)\b"
)
_DURATION = (
    r"(?:多久|多长时间|几天|多少天|什么时候).{0,3}(?:好|愈|康复|恢复)|(?:[治疗]|持续).{0,2}(?:多久|多长时间|周期|几天)|[疗病]程"
    r"|[治医][^,]{0,5}(?:多久|多长|[几多]少?[天周日]|几个月|时长|天数)|\b(?:recovery|treatment) (?:time|length|period)"
    r"|\b(?:duration|how many (?:days|weeks|months))\b|\bhow long\b.*\b(?:last|treat|recover|heal|cure|take\W*$)"
)
_CURE_RATE = (
    r"治愈率|(?<!多久)(?<!时间)(?<!天)(?:能|可以)(?:不能)?(?:[治医救]好|治愈|根治|痊愈|自愈|康复|[医救]?治[吗么])|治得好|有救|好治吗|[好愈]的?[几概机]率"
    r"|[断除]根|不治之症|可治愈|有得[治救]|成功率|预后|(?:治好|治愈|康复)的?(?:希望|机会|可能|把握)"
    r"|\b(?:incurable|reversible|success rate|prognosis|for good|(?:odds|chances?) of (?:a )?full)\b"
    rf"|{NAME}还?[会能]好吗|\b(?:cure rate|curable|be cured|a cure|chances? of (?:cur|recover)\w+)\b"
)
_SUSCEPTIBLE = (
    rf"易感|人群|(?:{_WHAT}(?:样的)?人|谁).{{0,3}}[得患]|[好多高]发|[多常]见于"
    r"|\bwho (?:gets?|is|tends?|usually)\b|\b(?:at risk(?! of other)|prone to)\b"
    r"|\b(?:susceptible|vulnerable|risk groups?|age groups?|m(?:ore|ost) common in)\b"
)

_PLAIN = {
    name: re.compile(pattern, re.IGNORECASE)
    for name, pattern in {
        "symptoms": _SYMPTOMS,
        "complications": _COMPLICATIONS,
        "checks": _CHECKS,
        "department": _DEPARTMENT,
        "recipes": r"食谱|菜谱|药膳|食疗|\brecipes?\b",
        "body_parts": r"部位|器官|\b(?:body parts?|part of the body|organs?)\b",
        "cause": _CAUSE,
        "prevention": _PREVENTION,
        "duration": _DURATION,
        "cure_rate": _CURE_RATE,
        "susceptible": _SUSCEPTIBLE,
        "transmission": r"传染|传播|\b(?:contagious|spread|transmi\w+)\b",
        "cost": r"费用|多少钱|花费|\bcosts?\b",
        "nursing": rf"护理|保养|^(?!.*[食吃药]).*(?:注意些?{_WHAT}|注意事项)|\bnursing\b",
    }.items()
}
_SIDE_EFFECTS = re.compile(r"副作用|不良反应|\b(?:side.effects?|adverse)\b")
_DESCRIBE = re.compile(
    rf"{NAME}是(?:一种)?(?:什么|啥|怎么?样|怎么一回事)(?:样?的)?(?:疾?病|药|检查|意思)?[呢啊呀]?\W*$"
    rf"|(?:什么|啥|何)[是叫为]{NAME}\W*$|(?:介绍|了解|讲讲|说说|科普)一?下?{NAME}\W*$|{NAME}(?:的|进行)?(?:介绍|简介|概述|定义)"
    rf"|^\W*{NAME}\W*$|\bwhat(?:'s| is| are) (?:an? |the )?{NAME}\W*$"
    rf"|{NAME} ?(?:简介|百科|名词解释|指的是|是个?啥\W*$|definition|overview)|何谓{NAME}"
    rf"|\bwhat does {NAME} mean|\b(?:overview|definition) of {NAME}"
    rf"|\b(?:tell me about|describe|define|explain) {NAME}\W*$"
)


def topics_asked(masked: str) -> list[Topic]:
    """The topics of a folded, masked question, clause by clause, so that a "not" reaches only its own request."""
    if _DESCRIBE.search(masked):
        return [DESCRIPTION]
    if _SIDE_EFFECTS.search(masked):
        return [TOPICS["side_effects"]]
    topics = [TOPICS[name] for name, pattern in _PLAIN.items() if pattern.search(masked)]
    for clause in _CLAUSES.split(masked):
        advice = _advice_asked(clause)
        # After a request for drugs, a bare "and what should not be taken?" is about drugs too.
        bare = BAD_FOODS in advice and "食" not in clause and _AVOID.search(clause)
        topics += [UNSAFE_TREATMENTS] if DRUGS in topics and bare else advice
    return list(dict.fromkeys(topics))


def about_drugs(clause: str) -> list[Topic]:
    """What a clause that asks about a disease's drugs wants of them, if that is plain."""
    if _AVOID.search(clause) or _DRUG_DOES_HARM.search(clause):
        return [UNSAFE_TREATMENTS]
    return [DRUGS] if _REMEDY.search(clause) else []


def _advice_asked(clause: str) -> list[Topic]:
    avoid = _AVOID.search(clause) is not None
    if _DRUG.search(clause) and not re.search(r"\bhow long\b", clause):
        return about_drugs(clause)
    if _TREAT.search(clause) and not _DIET.search(clause):
        # In 晚上加重怎么办, what is bad is the complaint, and not the treatment.
        avoid &= not re.search(f"{_HOW}(?:办|控制|缓解)", clause)
        return [UNSAFE_TREATMENTS] if avoid else [TREATMENTS, DRUGS]
    if _DIET.search(clause) and not _FOOD.search(clause):
        return [GOOD_FOODS, BAD_FOODS]
    if _FOOD.search(clause):
        # Where it is not plain which list is meant, both are given: each fact says which it belongs to.
        if not avoid:
            return [GOOD_FOODS] if _WHOLESOME.search(clause) else [GOOD_FOODS, BAD_FOODS]
        both = len(re.findall(_WHAT, clause)) > 1 or _WARDS_OFF.search(clause)
        return [GOOD_FOODS, BAD_FOODS] if both else [BAD_FOODS]
    return []


def diseases_asked(masked: str) -> dict[str, Topic]:
    """If the question asks for diseases, the topic that leads to them from a node of each label."""
    if not _REVERSE.search(masked):
        return {}
    if asks_what_to_avoid(masked):
        return DISEASES_OF | {"Food": HARMED}
    return DISEASES_OF | {"Food": SUITED} if _BENEFIT.search(masked) else DISEASES_OF


def asks_what_to_avoid(masked: str) -> bool:
    """Whether the clause that asks for diseases is negative; "咳嗽不停，是什么病" is not."""
    return any(_AVOID.search(clause) and _REVERSE.search(clause) for clause in _CLAUSES.split(masked))
