"use strict";
(() => {
  const part = (id) => document.getElementById(id);
  // For each class, how many of its own rows and of the others are flagged at each step.
  const counts = JSON.parse(part("counts").textContent);
  const steps = counts[0].own.length - 1;
  const slider = part("threshold");
  const choice = part("positive");

  const number = (value) => value.toLocaleString("en", { maximumFractionDigits: 2 });
  const prices = [part("miss-cost"), part("alarm-cost")];
  const threshold = (step) => `${number((100 * step) / steps)}%`;
  const write = (id, text) => (part(id).textContent = text);

  function percent(some, all) {
    if (!all) return "–";
    const text = ((100 * some) / all).toFixed(1);
    if (text === "100.0") return some < all ? ">99.9%" : "100%";
    return text === "0.0" ? (some ? "<0.1%" : "0%") : `${text}%`;
  }

  function totalCosts() {
    const { own, others } = counts[choice.selectedIndex];
    const [miss, alarm] = prices.map((field) => field.valueAsNumber);
    return own.map((found, step) => miss * (own[0] - found) + alarm * others[step]);
  }

  // The middle of the tied steps, which leaves most room on either side.
  function cheapestStep(costs) {
    const least = Math.min(...costs);
    const tied = costs.flatMap((cost, step) => (cost === least ? [step] : []));
    return tied[tied.length >> 1];
  }

  function showCounts(step) {
    const { own, others } = counts[choice.selectedIndex];
    const [found, alarms] = [own[step], others[step]];
    const cells = [
      ["found", found, own[0]],
      ["missed", own[0] - found, own[0]],
      ["alarms", alarms, others[0]],
      ["cleared", others[0] - alarms, others[0]],
    ];
    for (const [id, rows, all] of cells) {
      write(id, number(rows));
      part(id).style.setProperty("--share", rows / (all || 1));
    }
    write("recall", percent(found, own[0]));
    write("precision", percent(found, found + alarms));
    write("specificity", percent(others[0] - alarms, others[0]));
  }

  function costProblem() {
    if (prices.some((field) => !field.validity.valid)) {
      return "Each cost must be a number from 0 to 1,000,000,000,000.";
    }
    return prices.some((field) => field.valueAsNumber) ? "" : "At least one cost must be above 0.";
  }

  function showCosts(step) {
    const problem = costProblem();
    for (const field of prices) field.setAttribute("aria-invalid", !field.validity.valid);
    write("cost-problem", problem);
    part("cost-problem").hidden = !problem;
    part("advice").hidden = Boolean(problem);
    if (problem) {
      write("cost", "–");
      write("cheapest", "");
      return;
    }
    const costs = totalCosts();
    const best = cheapestStep(costs);
    // The extremes can cost far more than any threshold worth choosing.
    const top = Math.max(...costs.slice(steps / 100, -steps / 100), costs[step]) || 1;
    const x = (at) => 8 + (284 * at) / steps;
    const y = (at) => 124 - 106 * Math.min(1, costs[at] / top);
    part("cost-line").setAttribute("points", costs.map((_, at) => `${x(at)},${y(at)}`).join(" "));
    part("cost-mark").setAttribute("cx", x(step));
    part("cost-mark").setAttribute("cy", y(step));
    write("cost-top", `total cost, from 0 to ${number(top)}`);
    write("cost", number(costs[step]));
    write("cheapest", `The least cost is ${number(costs[best])}, at ${threshold(best)}.`);
  }

  function update() {
    const step = Math.round(slider.value * steps);
    const other = counts.length === 2 ? choice.options[1 - choice.selectedIndex] : null;
    write("own-name", choice.selectedOptions[0].textContent);
    write("other-name", other ? other.textContent : "any other");
    write("threshold-value", threshold(step));
    showCounts(step);
    showCosts(step);
  }

  part("decide").addEventListener("input", update);
  part("use-cheapest").addEventListener("click", () => {
    slider.value = cheapestStep(totalCosts()) / steps;
    update();
  });
  update();
  // Where scripts do not run, as in a mail preview, the section stays away.
  part("decide").hidden = false;
})();
