"""Why it works: the decision boundary on a plane through the photo.

The plane is spanned by the attack's noise and a random direction, as in Liu et al. 2017
(arXiv 1611.02770). Fawzi et al. 2016 (arXiv 1608.08967) explain why the second is so much longer.
"""
