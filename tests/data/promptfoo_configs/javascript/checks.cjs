module.exports.isWithin = (output, { config }) => output.length <= config.most;
