// A headline figure opens the sum behind it, and closes any other.
{
  const buttons = [...document.querySelectorAll(".headlines button")];
  for (const pressed of buttons) {
    pressed.addEventListener("click", () => {
      for (const button of buttons) {
        const sum = document.getElementById(button.getAttribute("aria-controls"));
        sum.hidden = button !== pressed || !sum.hidden;
        button.setAttribute("aria-expanded", !sum.hidden);
      }
    });
  }
}
