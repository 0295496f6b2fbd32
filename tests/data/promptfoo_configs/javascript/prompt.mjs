export default async ({ vars }) => `Say: ${vars.text} `;
