"""Lists the packages. pyproject.toml can find them or rename one, but cannot do both."""

from setuptools import find_packages, setup

setup(packages=[*find_packages(include=["fieldkit", "fieldkit.*"]), "fieldkit_assets"])
