from robust_tcav.plotting.series import draw_scores

draw_all_layers = draw_scores
