// What this server has: its models and limits, and its workspace unless it stores nothing.

import { request } from "./api.js";

export const service = {};

export const modelsFor = (job) => service.models.filter((model) => model.job === job.name);

export async function loadService() {
  const absent = (error) => (error.status === 404 ? null : Promise.reject(error));
  const [served, workspace] = await Promise.all([
    request("api/models"),
    request("api/workspace").catch(absent),
  ]);
  // Another workspace has other cases under the same numbers.
  if (service.workspace && service.workspace.folder !== workspace?.folder) location.reload();
  Object.assign(service, served, { workspace });
}
