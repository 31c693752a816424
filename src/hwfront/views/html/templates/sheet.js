// Shrinks the type of a long sheet until it fits one page. It measures a copy that is set as for print.
{
  const sheet = document.querySelector(".sheet");
  const copy = document.body.appendChild(sheet.cloneNode(true));
  copy.classList.add("proof");
  let scale = 1;
  while (scale > 0.2 && copy.firstElementChild.offsetHeight > copy.offsetHeight) {
    scale *= 0.96;
    copy.style.setProperty("--scale", scale);
  }
  copy.remove();
  sheet.style.setProperty("--scale", scale);
}
