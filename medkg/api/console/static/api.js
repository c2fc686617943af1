// Calls to /v1, and the token that they carry.

import { t } from "./language.js";

const KEY = "medkg.token";

export const hasToken = () => sessionStorage.getItem(KEY) !== null;
export const keepToken = (token) => sessionStorage.setItem(KEY, token);

export const get = async (path, query) => (await call(`${path}?${new URLSearchParams(query)}`)).json();
export const getBlob = async (path, query) => (await call(`${path}?${new URLSearchParams(query)}`)).blob();
export const post = async (path, body) =>
  (await call(path, { method: "POST", body: JSON.stringify(body) }, { "Content-Type": "application/json" })).json();

/** Throws an error with the server's `code`. A refused token also raises the window's `unauthorised` event. */
async function call(path, options, headers) {
  const token = sessionStorage.getItem(KEY);
  // A header holds bytes, and the server compares them with the token's UTF-8.
  const Authorization = `Bearer ${String.fromCharCode(...new TextEncoder().encode(token))}`;
  const request = { ...options, headers: { ...headers, Authorization }, cache: "no-store" };
  const response = await fetch(`v1/${path}`, request).catch(() => {
    throw new Error(t("The server cannot be reached. Is `medkg serve` running?", "无法连接服务器，请确认 `medkg serve` 正在运行。"));
  });
  if (response.ok) return response;
  if (response.status === 401 && sessionStorage.getItem(KEY) === token) {
    sessionStorage.removeItem(KEY);
    dispatchEvent(new Event("unauthorised"));
  }
  const { code, detail } = await response.json().catch(() => ({}));
  throw Object.assign(new Error(detail ?? `HTTP ${response.status}`), { code, status: response.status });
}
