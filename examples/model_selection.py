"""Choose a model by Gini, and see how far each candidate overfits."""

import pandas as pd
from sklearn.model_selection import GridSearchCV, StratifiedKFold, cross_val_score
from sklearn.tree import DecisionTreeClassifier

import skvalid
from skvalid import checks
from skvalid.datasets import make_credit_portfolio

book = make_credit_portfolio(default_rate=0.1)
X = book[["age", "income", "dti", "utilisation", "delinquencies"]]
y = book["default"].map({0: "good", 1: "bad"})

# Lift depends on which class is positive. The Gini and the Brier score do not.
scoring = skvalid.get_scorers(["gini", "lift", "neg_brier"], pos_label="bad", top=0.05)
grid = {"min_samples_leaf": [10, 100, 1_000]}
search = GridSearchCV(DecisionTreeClassifier(random_state=0), grid, scoring=scoring, refit="gini")
results = search.fit(X, y).cv_results_

table = pd.DataFrame({name: results[f"mean_test_{name}"] for name in scoring})
table.index = pd.Index(grid["min_samples_leaf"], name="min_samples_leaf")

# A scorer sees the test fold alone. A validator sees both, so it can compare them.
for leaf in table.index:
    tree = DecisionTreeClassifier(min_samples_leaf=leaf, random_state=0)
    gap = checks.GiniDifference(estimator=tree, pos_label="bad")
    table.loc[leaf, "gini_lost"] = -cross_val_score(gap, X, y, cv=StratifiedKFold()).mean()

print(table.round(3))
print("Chosen:", search.best_params_)
