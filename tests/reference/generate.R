# Writes the JSON files beside it: the answers of R, to which the tests hold priorly.
#
# `make reference` runs it from the project's root. It needs MASS, e1071, pROC and jsonlite (on
# Debian, r-cran-mass and so on). Its argument is scikit-learn's folder of bundled tables. Tables
# of the folder that PRIORLY_DATA names keep their stored figures when that folder is absent.

folders <- list(
  priorly = "src/priorly/data/datasets",
  sklearn = commandArgs(trailingOnly = TRUE)[1],
  public = Sys.getenv("PRIORLY_DATA", "../shared/data")
)

table_in <- function(source, file, target, ...) {
  list(source = source, file = file, target = target, reading = list(...))
}

# scikit-learn's files start with a line of sizes in place of a header, so the columns are V1, V2...
sklearn_table <- function(file, target) table_in("sklearn", file, target, header = FALSE, skip = 1)

tables <- list(
  penguins = table_in("priorly", "penguins.csv", "species"),
  default = table_in("priorly", "default.csv", "default"),
  smarket = table_in("priorly", "smarket.csv", "Direction"),
  iris = sklearn_table("iris.csv", "V5"),
  wine = sklearn_table("wine_data.csv", "V14"),
  breast_cancer = sklearn_table("breast_cancer.csv", "V31"),
  adult = table_in("public", "adult.csv", "income", strip.white = TRUE, na.strings = "?"),
  bank = table_in("public", "bank.csv", "y", sep = ";"),
  house_votes = table_in("public", "house-votes-84.csv", "Class", na.strings = "?"),
  mushroom = table_in("public", "mushroom.csv", "edibility", na.strings = "?", colClasses = "factor"),
  pima = table_in("public", "pima.csv", "diabetes"),
  satellite = table_in("public", "Satellite.csv", "classes"),
  titanic = table_in("public", "titanic.csv", "Survived", na.strings = ""),
  vehicle = table_in("public", "Vehicle.csv", "Class"),
  wine_red = table_in("public", "winequality-red.csv", "quality", sep = ";"),
  wine_white = table_in("public", "winequality-white.csv", "quality", sep = ";")
)

# Levels then sort as they do in Python.
invisible(Sys.setlocale("LC_COLLATE", "C"))

read_rows <- function(table) {
  path <- file.path(folders[[table$source]], table$file)
  usual <- list(path, check.names = FALSE, stringsAsFactors = TRUE)
  rows <- do.call(read.csv, c(usual, table$reading))
  rows[[table$target]] <- factor(rows[[table$target]])
  rows
}

confusion <- function(y, chosen) unclass(table(y, factor(chosen, levels(y))))

# The first rows, the least certain ones and some with missing values, counted from 1.
telling_rows <- function(X, posterior) {
  least_certain <- order(apply(posterior, 1, max))[1:8]
  sort(unique(c(1:8, least_certain, head(which(!complete.cases(X)), 8))))
}

# MASS gives NaN for a row far from every class. Such `undecided` rows are in no cell.
predictions <- function(posterior, y, shown) {
  chosen <- levels(y)[max.col(posterior, "first")]
  list(posterior = posterior[shown, ], confusion = confusion(y, chosen), undecided = sum(is.na(chosen)))
}

naive_bayes <- function(rows, target, laplace, columns = NULL, categorical = NULL) {
  X <- rows[if (is.null(columns)) setdiff(names(rows), target) else columns]
  X[categorical] <- lapply(X[categorical], factor)
  fitted <- e1071::naiveBayes(X, rows[[target]], laplace = laplace)
  # By default e1071 replaces a likelihood of 0 by 0.001.
  posterior <- predict(fitted, X, type = "raw", threshold = 1e-300)
  shown <- telling_rows(X, posterior)
  kinds <- lapply(X, function(column) if (is.factor(column)) "categorical" else "gaussian")
  c(list(laplace = laplace, kinds = kinds, rows = shown), predictions(posterior, rows[[target]], shown))
}

# On the complete rows. A column of two levels becomes 0 and 1.
discriminants <- function(rows, target, columns = setdiff(names(rows), target)) {
  rows <- na.omit(rows[c(columns, target)])
  X <- sapply(rows[columns], function(column) as.numeric(column) - is.factor(column))
  y <- rows[[target]]
  linear <- MASS::lda(X, y)
  shown <- telling_rows(X, predict(linear, X)$posterior)
  variants <- function(fit) {
    list(
      unbiased = predictions(predict(fit(X, y), X)$posterior, y, shown),
      maximum_likelihood = predictions(predict(fit(X, y, method = "mle"), X)$posterior, y, shown),
      leave_one_out = predictions(fit(X, y, CV = TRUE)$posterior, y, shown)
    )
  }
  found <- list(
    columns = columns, rows = shown, priors = linear$prior, scaling = linear$scaling,
    first_scores = predict(linear, X)$x[1:5, , drop = FALSE],
    proportion_of_trace = I(linear$svd^2 / sum(linear$svd^2)), lda = variants(MASS::lda)
  )
  # MASS refuses a class with too few rows for its covariance.
  if (min(table(y)) > ncol(X)) found$qda <- variants(MASS::qda)
  found
}

fit_logistic <- function(rows, target, columns) {
  glm(reformulate(columns, target), binomial, rows, control = list(epsilon = 1e-14, maxit = 100))
}

logistic <- function(rows, target, columns = setdiff(names(rows), target)) {
  fitted <- fit_logistic(rows, target, columns)
  table <- summary(fitted)$coefficients
  list(
    columns = I(columns), terms = rownames(table), estimates = table[, 1],
    standard_errors = table[, 2], z = table[, 3], p_values = table[, 4],
    deviance = fitted$deviance, null_deviance = fitted$null.deviance, aic = fitted$aic,
    first_probabilities = fitted$fitted.values[1:8]
  )
}

# Each column is a score for the second class, and is tested against the next column.
roc <- function(rows, target, columns) {
  y <- rows[[target]]
  curves <- lapply(rows[columns], function(score) pROC::roc(y, score, levels = levels(y), direction = "<"))
  describe <- function(curve) {
    # Of equally good thresholds, the highest.
    youden <- tail(pROC::coords(curve, "best", best.method = "youden"), 1)
    list(
      auc = as.numeric(curve$auc), variance = pROC::var(curve, method = "delong"),
      interval = pROC::ci.auc(curve, method = "delong")[c(1, 3)], youden = as.list(youden)
    )
  }
  test <- function(first, second) {
    found <- pROC::roc.test(curves[[first]], curves[[second]], method = "delong")
    list(
      pair = c(first, second), z = found$statistic[[1]], p_value = found$p.value,
      interval = as.numeric(found$conf.int)
    )
  }
  list(scores = lapply(curves, describe), tests = unname(Map(test, head(columns, -1), columns[-1])))
}

# The models of chapter 4 of An Introduction to Statistical Learning.
roc_of_textbook_models <- function(rows, target) {
  rows$lda <- predict(MASS::lda(default ~ balance + student, rows))$posterior[, "Yes"]
  rows$glm <- fitted(fit_logistic(rows, target, c("balance", "income", "student")))
  chosen <- ifelse(rows$lda > 0.2, "Yes", "No")
  c(roc(rows, target, c("balance", "lda", "glm")), list(confusion = confusion(rows[[target]], chosen)))
}

case <- function(table, analysis, ...) list(table = tables[[table]], analysis = analysis, settings = list(...))

# Cases are named after their tables, unless they have names of their own.
cases_on <- function(names, ...) sapply(names, case, ..., simplify = FALSE)

write_figures <- function(name, cases) {
  path <- file.path("tests", "reference", paste0(name, ".json"))
  stored <- if (file.exists(path)) jsonlite::read_json(path)
  lines <- vapply(names(cases), function(name) {
    table <- cases[[name]]$table
    figures <- stored[[name]]
    if (dir.exists(folders[[table$source]])) {
      arguments <- c(list(read_rows(table), table$target), cases[[name]]$settings)
      figures <- c(table[c("source", "file", "target")], do.call(cases[[name]]$analysis, arguments))
    }
    sprintf('"%s": %s', name, jsonlite::toJSON(figures, auto_unbox = TRUE, digits = I(13)))
  }, "")
  writeLines(c("{", paste(lines, collapse = ",\n"), "}"), path)
}

measurements <- c("bill_length_mm", "bill_depth_mm", "flipper_length_mm", "body_mass_g")
lags <- c(paste0("Lag", 1:5), "Volume")

write_figures("naive_bayes", c(
  cases_on(c("default", "iris", "wine", "breast_cancer", "pima", "vehicle"), naive_bayes, 0),
  cases_on(c("adult", "bank", "house_votes", "mushroom"), naive_bayes, 1),
  list(
    penguins = case("penguins", naive_bayes, 1, c(measurements, "island", "sex")),
    penguins_unsmoothed = case("penguins", naive_bayes, 0, c(measurements, "island", "sex")),
    smarket = case("smarket", naive_bayes, 0.5, c(lags, "Year"), "Year"),
    titanic = case(
      "titanic", naive_bayes, 1, c("Age", "SibSp", "Parch", "Fare", "Pclass", "Sex", "Embarked"), "Pclass"
    )
  )
))

write_figures("discriminants", c(
  cases_on(c("default", "iris", "wine", "breast_cancer"), discriminants),
  cases_on("penguins", discriminants, measurements),
  cases_on("smarket", discriminants, lags),
  cases_on(c("pima", "satellite", "vehicle", "wine_red", "wine_white"), discriminants)
))

write_figures("logistic", c(
  cases_on(c("default", "pima"), logistic),
  list(
    default_balance = case("default", logistic, "balance"),
    default_student = case("default", logistic, "student"),
    smarket = case("smarket", logistic, lags),
    breast_cancer = case("breast_cancer", logistic, c("V1", "V2", "V5")),
    bank = case(
      "bank", logistic, c("age", "balance", "duration", "campaign", "housing", "loan", "marital", "poutcome")
    )
  )
))

write_figures("roc", list(
  default = case("default", roc, c("balance", "income")),
  smarket = case("smarket", roc, c("Lag1", "Lag2", "Volume")),
  breast_cancer = case("breast_cancer", roc, c("V10", "V12", "V15")),
  bank = case("bank", roc, c("duration", "balance", "previous")),
  pima = case("pima", roc, c("glucose", "mass", "age", "pregnant"))
))

write_figures("textbook", cases_on("default", roc_of_textbook_models))
