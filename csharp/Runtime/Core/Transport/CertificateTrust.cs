using System;
using System.Collections.Generic;
using System.Linq;
using System.Net;
using System.Net.Security;
using System.Security.Cryptography;
using System.Security.Cryptography.X509Certificates;
using System.Text;
using System.Text.RegularExpressions;
using Tickwright.Wire;

namespace Tickwright.Transport
{
    /// <summary>
    /// Decides whether a server's certificate is good: by the system's authorities, or by a studio's own.
    /// </summary>
    internal sealed class CertificateTrust
    {
        private const string SubjectAlternativeName = "2.5.29.17";
        private const string ExtendedKeyUsage = "2.5.29.37";
        private const string ServerAuthentication = "1.3.6.1.5.5.7.3.1";
        private const byte DnsNameTag = 0x82;
        private const byte IpAddressTag = 0x87;

        private readonly X509Certificate2[] _trusted;

        /// <param name="pem">The certificates to trust, or null for the system's.</param>
        /// <exception cref="TickwrightException">InvalidArgument, if the text holds no certificate.</exception>
        public CertificateTrust(string? pem) => _trusted = pem == null ? Array.Empty<X509Certificate2>() : Parse(pem);

        /// <summary>Why the certificate must be refused, or null if it is good.</summary>
        public string? FindFault(string host, X509Certificate? presented, X509Chain? chain, SslPolicyErrors errors)
        {
            if (presented == null)
            {
                return "it showed no certificate";
            }
            if (_trusted.Length == 0)
            {
                return errors == SslPolicyErrors.None ? null : $"the system does not trust its certificate ({errors})";
            }
            using var leaf = new X509Certificate2(presented.GetRawCertData());
            // Mono reports only the first fault, which is the unknown authority. So the name is checked here.
            if (!IsFor(leaf, host))
            {
                return $"its certificate is not for {host}";
            }
            if (DateTime.Now < leaf.NotBefore || DateTime.Now > leaf.NotAfter)
            {
                return "its certificate is out of date";
            }
            if (IsTrusted(leaf))
            {
                return null;
            }

            // Mono's check of a chain ignores what a certificate may be used for.
            return MayIdentifyAServer(leaf) ? FindChainFault(leaf, chain) : "its certificate is not for a server";
        }

        private static X509Certificate2[] Parse(string pem)
        {
            const string Why = "trustedCertificates should be the text of one or more certificates in PEM form";
            try
            {
                X509Certificate2[] found = Regex.Matches(pem, "-----BEGIN CERTIFICATE-----([^-]+)-----END")
                    .Select(block => new X509Certificate2(Convert.FromBase64String(block.Groups[1].Value)))
                    .ToArray();
                return found.Length > 0 ? found : throw new TickwrightException(ErrorCode.InvalidArgument, Why);
            }
            catch (Exception error) when (error is FormatException or CryptographicException)
            {
                throw new TickwrightException(ErrorCode.InvalidArgument, Why, default, error);
            }
        }

        /// <summary>Whether the host is among the certificate's subject alternative names.</summary>
        private static bool IsFor(X509Certificate2 certificate, string host)
        {
            if (certificate.Extensions[SubjectAlternativeName] is not X509Extension names)
            {
                return false;
            }
            byte[]? address = IPAddress.TryParse(host, out IPAddress? parsed) ? parsed.GetAddressBytes() : null;
            try
            {
                var outer = new ProtoReader(names.RawData);
                var list = new ProtoReader(ReadDer(ref outer, out _));
                while (!list.IsAtEnd)
                {
                    ReadOnlySpan<byte> name = ReadDer(ref list, out byte tag);
                    bool isMatch = address != null
                        ? tag == IpAddressTag && name.SequenceEqual(address)
                        : tag == DnsNameTag && Covers(Encoding.ASCII.GetString(name), host);
                    if (isMatch)
                    {
                        return true;
                    }
                }
                return false;
            }
            catch (ProtocolException)
            {
                return false;
            }
        }

        /// <summary>
        /// Reads a tag, a length and that many bytes. A length from 128 gives the size of the real one.
        /// </summary>
        private static ReadOnlySpan<byte> ReadDer(ref ProtoReader reader, out byte tag)
        {
            tag = reader.Take(1)[0];
            int length = reader.Take(1)[0];
            if (length < 0x80)
            {
                return reader.Take(length);
            }
            ReadOnlySpan<byte> digits = reader.Take(length - 0x80);
            length = 0;
            foreach (byte digit in digits)
            {
                length = (length << 8) | digit;
            }
            return reader.Take(length);
        }

        private static bool MayIdentifyAServer(X509Certificate2 certificate) =>
            certificate.Extensions[ExtendedKeyUsage] is not X509Extension usages
            || new X509EnhancedKeyUsageExtension(usages, usages.Critical).EnhancedKeyUsages
                .Cast<Oid>()
                .Any(usage => usage.Value == ServerAuthentication);

        /// <summary>A leading wildcard stands for exactly one label.</summary>
        private static bool Covers(string name, string host)
        {
            int dot = host.IndexOf('.', StringComparison.Ordinal);
            return name.Equals(host, StringComparison.OrdinalIgnoreCase)
                || (dot > 0 && name.Equals("*" + host.Substring(dot), StringComparison.OrdinalIgnoreCase));
        }

        private static IEnumerable<X509Certificate2> CertificatesOf(X509Chain chain) => chain.ChainElements
            .Cast<X509ChainElement>()
            .Select(element => element.Certificate)
            .Concat(chain.ChainPolicy.ExtraStore.Cast<X509Certificate2>());

        private bool IsTrusted(X509Certificate2 certificate) =>
            _trusted.Any(each => each.RawData.SequenceEqual(certificate.RawData));

        /// <summary>
        /// The chain must end at a trusted certificate, and be sound but for the system not knowing that one.
        /// </summary>
        private string? FindChainFault(X509Certificate2 leaf, X509Chain? presented)
        {
            using var chain = new X509Chain();
            chain.ChainPolicy.RevocationMode = X509RevocationMode.NoCheck;
            chain.ChainPolicy.ApplicationPolicy.Add(new Oid(ServerAuthentication));
            chain.ChainPolicy.ExtraStore.AddRange(_trusted);
            if (presented != null)
            {
                foreach (X509Certificate2 each in CertificatesOf(presented))
                {
                    chain.ChainPolicy.ExtraStore.Add(new X509Certificate2(each.RawData));
                }
            }
            try
            {
                chain.Build(leaf);
            }
            catch (Exception error) when (error is CryptographicException or NotSupportedException)
            {
                return $"its certificate's chain cannot be checked ({error.Message}); "
                    + "under Mono, authorities need RSA keys";
            }
            X509ChainElementCollection path = chain.ChainElements;
            if (path.Count == 0 || !IsTrusted(path[path.Count - 1].Certificate))
            {
                return "its certificate does not lead to one of the trusted certificates";
            }
            X509ChainStatusFlags faults =
                chain.ChainStatus.Aggregate(X509ChainStatusFlags.NoError, (all, each) => all | each.Status);
            faults &= ~X509ChainStatusFlags.UntrustedRoot;
            return faults == X509ChainStatusFlags.NoError ? null : $"its certificate's chain is not valid ({faults})";
        }
    }
}
