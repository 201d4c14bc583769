"""Index arithmetic: linear integer arithmetic, with each product an unknown that lemmas tie to its factors."""
