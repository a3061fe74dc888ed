const { round } = require("lodash");

exports.total = (price, tax) => round(price - tax, 2);
