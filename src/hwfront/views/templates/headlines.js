// A headline figure opens the sum behind it, and closes any other.
document.addEventListener("click", ({ target }) => {
  const pressed = target.closest(".headlines button");
  for (const button of pressed ? document.querySelectorAll(".headlines button") : []) {
    const sum = document.getElementById(button.getAttribute("aria-controls"));
    sum.hidden = button !== pressed || !sum.hidden;
    button.setAttribute("aria-expanded", !sum.hidden);
  }
});
