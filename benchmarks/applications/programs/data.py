"""An analysis script: pandas and SciPy."""

import pandas
import scipy.stats

frame = pandas.DataFrame({"group": list("abab"), "value": [1.0, 2.0, 4.0, 8.0]})
print(frame.groupby("group").value.mean().to_dict(), scipy.stats.gmean(frame.value).round(3))
