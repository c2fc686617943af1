"""The English lexicons: SIDER, brand names, lay terms, and the HPO's Chinese labels."""

from medkg.loaders.lexicons import brands, hpo, lay_terms, sider
from medkg.loaders.records import Loader

FORMATS: list[tuple[str, Loader]] = [
    ("sider", sider.read),
    ("brands", brands.read),
    ("lay-terms", lay_terms.read),
    ("hpo", hpo.read),
]
