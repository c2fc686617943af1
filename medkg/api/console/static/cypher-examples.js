// Each of these finds something in the starter pack, on either store. The tests read the list as JSON.

export const EXAMPLES = [
  {
    "title": ["Around a disease", "疾病的周边"],
    "query": "MATCH (d:Disease {name: $name})-[r]->(n)\nRETURN d, r, n LIMIT 50",
    "parameters": { "name": "百日咳" }
  },
  {
    "title": ["Symptoms, with sources", "症状及其来源"],
    "query": "MATCH (:Disease {name: '痛风'})-[r:HAS_SYMPTOM]->(s)\nRETURN s.name AS symptom, s.name_en AS english, r.sources AS sources\nORDER BY symptom"
  },
  {
    "title": ["Shared symptoms", "症状相近的疾病"],
    "query": "MATCH (:Disease {name: '肺炎'})-[:HAS_SYMPTOM]->(s)<-[:HAS_SYMPTOM]-(d:Disease)\nRETURN d.name AS disease, count(s) AS shared, collect(s.name) AS symptoms\nORDER BY shared DESC, disease LIMIT 10"
  },
  {
    "title": ["Paths between two diseases", "两种疾病之间的路径"],
    "query": "MATCH p = (:Disease {name: '感冒'})-->()<--(:Disease {name: '肺炎'})\nRETURN p LIMIT 25"
  },
  {
    "title": ["Commonest side effects", "最常见的副作用"],
    "query": "MATCH (d:Drug)-[:HAS_SIDE_EFFECT]->(s:Symptom)\nRETURN s.name AS effect, s.name_en AS english, count(d) AS drugs\nORDER BY drugs DESC, effect LIMIT 20"
  },
  {
    "title": ["Formulas with a herb", "含某味药的方剂"],
    "query": "MATCH (:Herb {name: $herb})<-[:HAS_INGREDIENT]-(f:Formula)\nMATCH p = (f)-[:HAS_INGREDIENT]->(:Herb)\nRETURN p LIMIT 100",
    "parameters": { "herb": "麻黄" }
  }
];
