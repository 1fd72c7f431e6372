from robust_tcav.tcav.figures import draw_scores

draw_all_layers = draw_scores
