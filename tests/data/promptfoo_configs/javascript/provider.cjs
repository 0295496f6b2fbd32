module.exports = class {
  constructor({ config }) {
    this.wrap = config.wrap;
  }
  id() {
    return "wrapping";
  }
  async callApi(prompt, context) {
    return { output: this.wrap + context.vars.text + this.wrap };
  }
};
