"""The best step of a quadratic model, under a penalty and its constraints."""
