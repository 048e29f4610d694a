// The Run page. The outline marks the step that is being read, and keeps it in view.
"use strict";

{
  const outline = document.getElementById("outline");
  const list = outline.parentElement;

  function mark(entries) {
    const links = entries.map((entry) => entry.isIntersecting && outline.querySelector(`[href="#${entry.target.id}"]`));
    const link = links.find(Boolean);
    if (!link) return;
    outline.querySelector("[aria-current]")?.removeAttribute("aria-current");
    link.setAttribute("aria-current", "step");
    if (!list.matches(":hover")) list.scrollTop = link.offsetTop - list.clientHeight / 3;
  }

  const nearTheTop = new IntersectionObserver(mark, { rootMargin: "-24px 0px -94% 0px" });
  const watchSteps = () => document.querySelectorAll(".step[id]").forEach((step) => nearTheTop.observe(step));
  watchSteps();
  document.addEventListener("htmx:afterSettle", watchSteps);
}
