export interface SiteAddress {
  /** With no slash at the end. */
  url: string;
  /** Whether other machines reach it there. */
  isPublic: boolean;
}

/** Where the hub's web pages are, once a face serves them. */
export class Site {
  #address?: () => SiteAddress;

  get address(): SiteAddress | undefined {
    return this.#address?.();
  }

  mountAt(address: () => SiteAddress): void {
    this.#address = address;
  }
}
