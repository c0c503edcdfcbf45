"use strict";

// On a phone the side bar is a strip, in which the current page may be out of sight.
const currentPlace = document.querySelector(".destinations [aria-current]");
if (currentPlace) {
  const strip = currentPlace.closest(".destinations");
  const middle = (element) => element.getBoundingClientRect().left + element.offsetWidth / 2;
  strip.scrollLeft += middle(currentPlace) - middle(strip);
}

// The field for which a form was refused may be out of sight.
if (!document.querySelector("[role=alert]:not([hidden])")) {
  document.querySelector("[aria-invalid=true]")?.focus();
}

// An answer to older values would undo what has been chosen since. A newer one is on its way.
let edits = 0;
document.addEventListener("input", () => edits++);
document.addEventListener("htmx:beforeSend", (event) => {
  event.detail.xhr.edits = edits;
});
document.addEventListener("htmx:beforeSwap", (event) => {
  if (event.detail.target.id !== "panel") return;
  if (event.detail.xhr.edits !== edits) event.detail.shouldSwap = false;
  // The answer brings only the errors that there are now.
  if (event.detail.shouldSwap) {
    for (const errors of document.querySelectorAll(".errors")) errors.replaceChildren();
  }
});

// Redraw one of the designer's lists only when its options change, so that it never closes or
// loses focus while somebody is choosing from it.
document.addEventListener("htmx:configRequest", (event) => {
  for (const list of document.querySelectorAll("[data-offers]")) {
    event.detail.formData.append("offers", list.dataset.offers);
  }
});

// Going back restores the fields but not the panel, which would describe another design.
addEventListener("pageshow", () => {
  if (performance.getEntriesByType("navigation")[0]?.type !== "back_forward") return;
  const field = document.querySelector("#designer [name=reason]");
  setTimeout(() => field?.dispatchEvent(new Event("input", { bubbles: true })));
});

// Flex-start and queued pools can only start from zero.
document.addEventListener("input", ({ target }) => {
  const startsEmpty = ["flex_start", "queued"].includes(target.value);
  if (target.name === "provisioning" && startsEmpty && target.form.min_nodes) {
    target.form.min_nodes.value = 0;
  }
});

// A live page must not look current while its updates are failing.
for (const [name, hidden] of [["sendError", false], ["responseError", false], ["beforeOnLoad", true]]) {
  document.addEventListener(`htmx:${name}`, () => {
    document.getElementById("offline").hidden = hidden;
  });
}

// A second click on a slow connection would make a second request. A download makes none.
document.addEventListener("submit", (event) => {
  const form = event.target;
  if (form.method !== "post" || event.submitter?.hasAttribute("data-download")) return;
  const question = event.submitter?.dataset.confirm;
  if (question && !confirm(question)) return event.preventDefault();
  if (form.dataset.sent) event.preventDefault();
  form.dataset.sent = "yes";
  setTimeout(() => delete form.dataset.sent, 3000);
});

document.addEventListener("click", async (event) => {
  const button = event.target.closest("[data-copy]");
  if (!button) return;
  const text = button.previousElementSibling;
  getSelection().selectAllChildren(text);
  // Only secure pages have a clipboard. Elsewhere the text is left selected.
  if (!navigator.clipboard) return;
  await navigator.clipboard.writeText(text.textContent);
  const label = button.lastElementChild;
  label.textContent = "Copied";
  setTimeout(() => (label.textContent = "Copy"), 2000);
});
