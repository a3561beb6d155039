"""One boosting loop for GB and WB: prediction = link(start + F(X) beta)."""
