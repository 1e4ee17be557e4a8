// Prints, for each call in Alibaba Cloud's SDK, the models of its request and of its answer's body, under their wire names.
// Usage: node models.js
const CS = require('@alicloud/cs20151215');

/**
 * @typedef {{kind: string, fields?: Record<string, Shape>, item?: Shape}} Shape
 * @param {any} type A model's class, a list's or map's description, or the name of a plain type.
 * @returns {Shape}
 */
function shapeOf(type) {
  if (type === undefined) return { kind: 'none' };
  if (typeof type === 'string') return { kind: type };
  if (type.type === 'array') return { kind: 'array', item: shapeOf(type.itemType) };
  if (type.type === 'map') return { kind: 'map', item: shapeOf(type.valueType) };
  const types = type.types();
  const fields = Object.entries(type.names()).map(([name, wireName]) => [wireName, shapeOf(types[name])]);
  return { kind: 'object', fields: Object.fromEntries(fields) };
}

const actions = Object.keys(CS).filter((name) => name.endsWith('Response')).map((name) => name.slice(0, -'Response'.length));
const models = actions.map((action) => [
  action,
  { request: shapeOf(CS[`${action}Request`]), answer: shapeOf(CS[`${action}Response`].types().body) },
]);
console.log(JSON.stringify(Object.fromEntries(models)));
