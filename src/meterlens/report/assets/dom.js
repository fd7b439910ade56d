// Text only ever enters the page as text nodes, so users' text cannot run as markup.
function element(tag, properties = {}, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children);
  return node;
}

function say(name, values = {}) {
  return WORDS[name].replace(/\{(\w+)\}/g, (_, field) => values[field].toLocaleString("en"));
}
